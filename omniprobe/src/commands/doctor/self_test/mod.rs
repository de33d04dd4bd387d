//! `omniprobe doctor --self-test`: runs known kernels through each way of probing, and checks results and figures.
//!
//! Each step is an ordinary run of omniprobe on the doctor's own program, which checks the kernel's results.

mod figures;
mod limited;
mod sheet;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use figures::Table;
use omniprobe_arch::{Architecture, Vendor};
use sheet::{Sheet, Untestable};

use super::installed;
use super::player::{LAST_INPUT, REVERSALS, THREADS};

const FILES: [(&str, &str); 4] = [
    ("kernels.hip", include_str!("kernels.hip")),
    ("kernels.ptx", include_str!("kernels.ptx")),
    ("gather.py", include_str!("gather.py")),
    ("plain_hip.py", include_str!("../../../../../assets/examples/triton/plain_hip.py")),
];
const COUNTED: &str = "-i -a MemoryAnalysis";
/// The rings are small, so that waves have to wait for room.
const STREAMED: &str = "-i -a MemoryAnalysis --stream --rings 4 --ring-size 4K";
/// The budget is large enough for a whole dispatch on any host.
const SHADOWED: &str = "-i -a MemoryAnalysis -d all -v --shadow-budget 60";

pub fn run(emulate: Option<String>, compiler: Option<OsString>, limit: Duration) -> anyhow::Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR to one with free space")?;
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text)?;
    }
    let system = rustix::system::uname();
    sheet::print(&format!("omniprobe {} on Linux {}", env!("CARGO_PKG_VERSION"), system.release().to_string_lossy()));

    let mut sheet = Sheet::default();
    for (vendor, emulate) in gpus(emulate) {
        let runtime = if vendor == Vendor::Amd { hip_library() } else { installed::CUDA_DRIVER.into() };
        let bench = Bench { vendor, emulate, runtime, folder: folder.path(), limit };
        sheet::print("");
        match bench.describe() {
            Ok(name) => bench.test(&name, compiler.clone(), &mut sheet),
            Err(why) if vendor == Vendor::Amd => {
                sheet.skip("all", &why.context("HIP does not start; set ROCM_PATH to ROCm 6.0 or later"));
            }
            Err(why) => sheet.skip("all", &why.context("CUDA does not start; check that nvidia-smi works")),
        }
    }
    Ok(sheet.conclude())
}

/// The cards that are here, or else a software GPU. A card that cannot be opened is tried too, so that it is told.
fn gpus(emulate: Option<String>) -> Vec<(Vendor, Option<String>)> {
    let devices = [(Vendor::Amd, "/dev/kfd"), (Vendor::Nvidia, "/dev/nvidiactl")];
    let cards: Vec<_> = devices.iter().filter(|(_, path)| Path::new(path).exists()).map(|it| (it.0, None)).collect();
    if emulate.is_some() || cards.is_empty() {
        return vec![(Vendor::Amd, emulate.or(Some(installed::USUAL_EMULATION.into())))];
    }
    cards
}

fn hip_library() -> PathBuf {
    let paths = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"].map(installed::rocm_library);
    paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]).clone()
}

/// One GPU under test.
struct Bench<'a> {
    vendor: Vendor,
    emulate: Option<String>,
    runtime: PathBuf,
    folder: &'a Path,
    limit: Duration,
}

impl Bench<'_> {
    /// Prints what the GPU is, and gives the name that compilers have for it.
    fn describe(&self) -> anyhow::Result<String> {
        if self.emulate.is_none() {
            if self.vendor == Vendor::Amd { installed::amd_device() } else { installed::nvidia_device() }?;
        }
        let printed = self.launch("", installed::player("describe", &self.runtime)?)?;
        let (name, description) = printed.stdout.trim_end().split_once('\n').context("the GPU has no name")?;
        let kind = if self.emulate.is_some() { "Software GPU" } else { "GPU" };
        sheet::print(&format!("{kind} {name}: {description}"));
        Ok(name.into())
    }

    fn test(&self, name: &str, compiler: Option<OsString>, sheet: &mut Sheet) {
        let plain = self.folder.join(if self.vendor == Vendor::Amd { "kernels.hip" } else { "kernels.ptx" });
        sheet.step("timing", || self.check("", "reverse", &plain, Table::check_durations));
        let Some(gpu) = Architecture::find(name).filter(|gpu| gpu.has_probes && gpu.memory.is_some()) else {
            return sheet.skip("analysis", &anyhow!("omniprobe has no probes or no memory model for {name}"));
        };
        if self.emulate.is_some() {
            sheet
                .step("observation", || self.check(COUNTED, "reverse", &plain, |it| it.check_lines_and_conflicts(gpu)));
        }
        if gpu.is_interpreted() {
            sheet.step("shadow runs", || self.shadow(&plain, gpu));
        }
        let cloned = if self.vendor == Vendor::Amd { self.compile(name, compiler, sheet) } else { Some(plain) };
        if let Some(module) = &cloned {
            for (step, flags) in [("clones, counted", COUNTED), ("clones, streamed", STREAMED)] {
                sheet.step(step, || self.check(flags, "reverse", module, |it| it.check_lines_and_conflicts(gpu)));
            }
            let blocks = "-i -a BasicBlockAnalysis";
            sheet.step("clones, blocks", || self.check(blocks, "reverse", module, |it| it.check_blocks(gpu)));
            sheet.step("queued launches", || self.check(COUNTED, "count", module, |it| it.check_queued_launches(gpu)));
        }
        match installed::triton() {
            Ok(version) => _ = sheet.step("Triton", || Ok(format!("{}, with Triton {version}", self.triton(gpu)?))),
            Err(why) => sheet.skip("Triton", &why),
        }
    }

    /// Builds the kernels with their clones, and gives the code object.
    fn compile(&self, gpu: &str, compiler: Option<OsString>, sheet: &mut Sheet) -> Option<PathBuf> {
        let found = installed::hip_compiler(compiler).context("no HIP compiler can make clones");
        let (compiler, clang) = found.inspect_err(|why| sheet.skip("clones", why)).ok()?;
        let code_object = self.folder.join("kernels.co");
        let built = sheet.step("omniprobe cc", || {
            let mut command = installed::omniprobe()?;
            command
                .args(["cc", "--"])
                .arg(compiler)
                .args("-x hip -O2 -nogpuinc -nogpulib --offload-device-only".split(' '));
            command.arg(format!("--offload-arch={gpu}")).arg("-c").arg(self.folder.join("kernels.hip"));
            limited::run(command.arg("-o").arg(&code_object).env_remove("INSTRUMENTATION_SCOPE"), self.limit)?;
            Ok(clang.version)
        });
        built.then_some(code_object)
    }

    /// Runs `kernel` of `module` under omniprobe with `flags`, and has its table judged.
    fn check(
        &self,
        flags: &str,
        kernel: &str,
        module: &Path,
        judge: impl FnOnce(&Table) -> anyhow::Result<String>,
    ) -> anyhow::Result<String> {
        let program = [installed::player(kernel, &self.runtime)?, vec![module.into()]].concat();
        self.judge(flags, kernel, program, judge)
    }

    /// The card must confirm a shadow run's results, and refute those of one that misreads a number.
    fn shadow(&self, module: &Path, gpu: &Architecture) -> anyhow::Result<String> {
        let program = [installed::player("reverse", &self.runtime)?, vec![module.into()]].concat();
        let run = |misread: &str| {
            let mut command = self.command(SHADOWED, program.clone())?;
            command.env("OMNIPROBE_OBSERVE", "shadow").env("OMNIPROBE_SHADOW_MISREAD", misread);
            limited::run(&mut command, self.limit)
        };
        let (printed, bytes) = (run("")?, THREADS * size_of::<u32>());
        let figures = Table::read(&self.table(), "reverse").and_then(|table| table.check_lines_and_conflicts(gpu));
        let figures = figures.map_err(|why| anyhow!("{why}; omniprobe said: {}", printed.last_words()))?;
        ensure!(printed.stderr.contains(&format!("on {bytes} bytes")), "the card did not check all of the results");
        let printed = run(&format!("{LAST_INPUT:x}={:x}", LAST_INPUT + 1))?;
        ensure!(printed.stderr.contains("differs from the card in 1 of"), "a wrong result was not noticed");
        Ok(format!("{figures}, {bytes} bytes checked"))
    }

    fn triton(&self, gpu: &Architecture) -> anyhow::Result<String> {
        let mut program = vec!["python3".into(), self.folder.join("gather.py").into()];
        program.extend([THREADS.to_string().into(), REVERSALS.to_string().into(), self.runtime.clone().into()]);
        let outcome = self.judge(COUNTED, "gather", program.clone(), |table| table.check_lines(gpu));
        // Without -i, omniprobe leaves Triton alone.
        if outcome.is_err()
            && let Err(why) = self.launch("", program)
        {
            bail!(Untestable(format!("Triton does not work here without probes either: {why}")));
        }
        outcome
    }

    fn judge(
        &self,
        flags: &str,
        kernel: &str,
        program: Vec<OsString>,
        judge: impl FnOnce(&Table) -> anyhow::Result<String>,
    ) -> anyhow::Result<String> {
        let printed = self.launch(flags, program)?;
        // The figures would be right, and would hide that nothing was counted on the GPU.
        if let Some(notice) = printed.stderr.lines().find(|line| line.contains("every access is streamed")) {
            bail!("{notice}");
        }
        let judged = Table::read(&self.table(), kernel).and_then(|table| judge(&table));
        judged.map_err(|why| anyhow!("{why}; omniprobe said: {}", printed.last_words()))
    }

    fn launch(&self, flags: &str, program: Vec<OsString>) -> anyhow::Result<limited::Printed> {
        limited::run(&mut self.command(flags, program)?, self.limit)
    }

    fn command(&self, flags: &str, program: Vec<OsString>) -> anyhow::Result<Command> {
        // A step that writes no table must not be judged by the one before it.
        let _ = std::fs::remove_file(self.table());
        let mut command = installed::omniprobe()?;
        command.args(self.emulate.iter().flat_map(|gpu| ["--emulate", gpu])).args(flags.split_whitespace());
        // Observation must not make up for a clone that was refused.
        let is_plain = program.last().is_some_and(|module| module.as_encoded_bytes().ends_with(b".hip"));
        command.env("OMNIPROBE_OBSERVE", if is_plain { "always" } else { "never" });
        command.arg("-l").arg(self.table()).arg("--").args(program);
        Ok(command)
    }

    fn table(&self) -> PathBuf {
        self.folder.join("table.csv")
    }
}
