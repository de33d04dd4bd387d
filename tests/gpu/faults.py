"""Runs in which something goes wrong, and one long run in which nothing may be lost or leak."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness import Harness, read_csv
from processes import FLAT_MB, daemon_of, usage

WAVE_ACCESSES_PER_ROUND = 16384
# A read and a write by each warp of the faults program's kernel `scale`.
SCALE_EXECUTIONS = 2 * (1 << 18) // 32
TOOL_FAILED = 125


def disturbed(harness: Harness, rounds: int, disturb: Callable[[int], None]) -> tuple[str, int]:
    """Streams a long kernel through tiny rings. Gives the output and the executions reported."""
    table = harness.folder / f"disturbed-{rounds}.csv"
    tiny_rings = ["--stream", "--rings", "4", "--ring-size", "1024"]
    command = harness.command(table, ["./features", "long"], *tiny_rings)
    with harness.start(command, ROUNDS=str(rounds)) as launcher:
        assert launcher.stdout
        output = read_until(launcher, "launched")
        with contextlib.suppress(ProcessLookupError):
            disturb(os.pidfd_open(daemon_of(launcher.pid)))
        output += launcher.stdout.read()
    return output, sum(int(row["executions"]) for row in read_csv(table))


def daemon_faults(harness: Harness) -> None:
    """A daemon that is slow, and one that is killed."""
    pauses = 0

    def slow(daemon: int) -> None:
        nonlocal pauses
        while pauses < 1000:
            pauses += 1
            for order, pause in [(signal.SIGSTOP, 0.03), (signal.SIGCONT, 0.02)]:
                signal.pidfd_send_signal(daemon, order)
                time.sleep(pause)

    def kill(daemon: int) -> None:
        time.sleep(0.2)
        signal.pidfd_send_signal(daemon, signal.SIGKILL)

    output, executions = disturbed(harness, 8, slow)
    holds = "features: ok" in output and pauses > 1 and executions == 8 * WAVE_ACCESSES_PER_ROUND
    harness.check(
        holds,
        f"tiny rings, and a daemon stopped {pauses} times: all {executions} records arrive",
        output,
    )
    output, _ = disturbed(harness, 10000, kill)
    harness.check(
        "features: ok" in output and "the daemon has gone" in output,
        "a killed daemon: the result is right",
        output,
    )


@dataclass
class Trial:
    """A run of the faults program, and how it must end."""

    name: str
    mode: str
    status: int
    # Dispatches of `scale` that must be reported whole.
    whole: int | None
    says: tuple[str, ...] = ()
    flags: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    # Lines of the program's, after each of which Ctrl-C is pressed.
    interrupts: tuple[str, ...] = ()


OK = "faults: ok"
NOWHERE = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "TMPDIR"], "/proc/nowhere")
TRIALS = [
    Trial("a crash", "abort", 128 + signal.SIGABRT, 1),
    Trial("an exit mid-kernel", "exit-mid-kernel", TOOL_FAILED, 1, ("incomplete",), "--stream"),
    Trial("a kill mid-kernel", "killed-mid-kernel", 128 + signal.SIGKILL, 1, ("incomplete",)),
    Trial("a fork", "fork", 0, 2, (OK,)),
    Trial("an exec", "exec", 0, 3, (OK,)),
    Trial("a full disk", "plain", TOOL_FAILED, 2, (OK, "No space left"), "--record /dev/full"),
    Trial("a read-only cache and TMPDIR", "plain", 0, 2, (OK,), variables=NOWHERE),
    Trial(
        "a kernel that overwrites the rings",
        "overwrite 0 0x9e3779b97f4a7c15",
        TOOL_FAILED,
        None,
        (OK, "incomplete"),
        "--stream --rings 2 --ring-size 1K --patience 2 -k scale",
    ),
    Trial("Ctrl-C", "hang", 128 + signal.SIGINT, 1, ("incomplete",), interrupts=("running",)),
    Trial(
        "Ctrl-C twice",
        "hang-deaf",
        128 + signal.SIGINT,
        None,
        ("interrupted twice",),
        interrupts=("running", "interrupted"),
    ),
]


def read_until(launcher: "subprocess.Popen[str]", start: str) -> str:
    """The output up to and including the first line that begins with `start`."""
    assert launcher.stdout
    output = ""
    for line in launcher.stdout:
        output += line
        if line.startswith(start):
            break
    return output


def attempt(harness: Harness, trial: Trial, cache: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "out.csv")
        command = harness.command(table, ["./faults", *trial.mode.split()], *trial.flags.split())
        launcher = harness.start(
            command, **{"TMPDIR": folder, "XDG_CACHE_HOME": cache, **trial.variables}
        )
        output = ""
        for line in trial.interrupts:
            output += read_until(launcher, line)
            os.killpg(launcher.pid, signal.SIGINT)
            # Signals that come together count as one.
            time.sleep(0.5)
        # The pipe closes only when no process is left.
        output += launcher.communicate()[0]
        rows = [row for row in read_csv(table) if row["kernel"].startswith("scale")]
        whole = sum(int(row["executions"]) for row in rows if "incomplete" not in str(row.values()))
        strays = [path.name for path in Path(folder).iterdir() if path != table]
    harness.check(
        launcher.returncode == trial.status
        and (trial.whole is None or whole == trial.whole * SCALE_EXECUTIONS)
        and all(words in output for words in trial.says)
        and not strays,
        f"{trial.name}: status {launcher.returncode}, {whole} executions in whole dispatches",
        f"{output}{strays}",
    )


def closed_stdout(harness: Harness) -> None:
    pipeline = '"$0" -i -a AddressLogger -- sh -c "exec ./faults plain >&2" | true'
    status, output = harness.run(["bash", "-o", "pipefail", "-c", pipeline, harness.omniprobe])
    harness.check(status == 0 and OK in output, f"a closed stdout: status {status}", output)


def faults(harness: Harness) -> None:
    """Programs that end badly, and outputs that fail. The trials share one empty cache."""
    daemon_faults(harness)
    closed_stdout(harness)
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda trial: attempt(harness, trial, cache), TRIALS))


def soak(harness: Harness) -> None:
    """A billion records, with what the daemon, the program and the device hold before and after."""
    table, output, held = harness.folder / "soak.csv", "", []
    launcher = harness.start(harness.command(table, ["./features", "soak"], "--stream"))
    assert launcher.stdin
    for _ in range(2):
        start = time.monotonic()
        output += read_until(launcher, "paused")
        seconds = time.monotonic() - start
        program, free_bytes = map(int, output.split()[-2:])
        # The last dispatch is reported a moment after the program has seen it end.
        time.sleep(0.2)
        held.append((usage(daemon_of(launcher.pid)), usage(program), free_bytes))
        print(file=launcher.stdin, flush=True)
    output += launcher.communicate()[0]

    records = sum(int(row["executions"]) for row in read_csv(table))
    holds = launcher.returncode == 0 and records == 1025 * 64 * WAVE_ACCESSES_PER_ROUND
    harness.check(holds, f"soak: {records} records in {seconds:.1f} s", output)
    daemon, program_usage, free = zip(*held, strict=True)
    for who, (before, after) in [("daemon", daemon), ("program", program_usage)]:
        harness.check(
            after.megabytes - before.megabytes < FLAT_MB
            and after.descriptors == before.descriptors,
            f"soak: the {who} goes from {before.megabytes:.1f} to {after.megabytes:.1f} MB, "
            f"{before.descriptors} to {after.descriptors} descriptors",
        )
    harness.check(free[0] == free[1], f"soak: the device has {free[0] - free[1]} bytes less free")
