"""Read each analyzer's CSV, JSON and Parquet with pyarrow, and check that they agree."""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import pyarrow.csv  # type: ignore[import-untyped]
import pyarrow.json  # type: ignore[import-untyped]
import pyarrow.parquet  # type: ignore[import-untyped]

FOLDER = Path(sys.argv[1])


def parquet(analyzer: str) -> Any:
    """The analyzer's Parquet file, as a list of rows."""
    rows = pyarrow.parquet.read_table(FOLDER / f"out.{analyzer}.parquet").to_pylist()
    assert rows and all(row["coverage"] == "complete" for row in rows)
    return rows


def json_lines(analyzer: str) -> Any:
    """The analyzer's JSON lines."""
    return [json.loads(line) for line in (FOLDER / f"out.{analyzer}.json").read_text().splitlines()]


def column(rows: Any, name: str) -> Any:
    """One column of a list of rows."""
    return [row[name] for row in rows]


def csv_agrees(analyzer: str, names: dict[str, str]) -> None:
    """Compare columns of the CSV with those of the Parquet."""
    rows = pyarrow.csv.read_csv(FOLDER / f"out.{analyzer}.csv").to_pylist()
    for in_csv, in_parquet in names.items():
        assert column(rows, in_csv) == column(parquet(analyzer), in_parquet), (analyzer, in_csv)


memory = parquet("MemoryAnalysis")
csv_agrees("MemoryAnalysis", {name: name for name in list(memory[0])[:12]})
(document,) = json.loads((FOLDER / "out.MemoryAnalysis.json").read_text())
analysis = document["kernel_analysis"]
assert [
    it["access_info"]["cache_lines"]["used"] for it in analysis["cache_analysis"]["accesses"]
] == [row["lines_used"] for row in memory if row["space"] == "global"]

pages = parquet("Heatmap")
csv_agrees("Heatmap", {name: name for name in list(pages[0])[:5]})
assert column(json_lines("Heatmap")[0]["pages"], "accesses") == column(pages, "accesses")

log = parquet("AddressLogger")
addresses = column(log, "addresses")
assert (
    pyarrow.json.read_json(FOLDER / "out.AddressLogger.json")["addresses"].to_pylist() == addresses
)
with (FOLDER / "out.AddressLogger.csv").open() as file:
    assert [[int(cell, 16) for cell in row[10:]] for row in list(csv.reader(file))[1:]] == addresses
assert [len(lanes) for lanes in addresses] == [row["exec"].bit_count() for row in log]
assert len(log) == sum(column(memory, "executions"))
assert sum(len(row["addresses"]) for row in log if row["space"] == "global") == sum(
    column(pages, "accesses")
)

blocks = parquet("BasicBlockAnalysis")
csv_agrees(
    "BasicBlockAnalysis",
    {"Count": "count", "Duration": "duration", "Overhead": "overhead", "p99": "p99"},
)
assert column(json_lines("BasicBlockAnalysis")[1:], "block_duration") == column(blocks, "duration")

entries = parquet("BasicBlockLogger")
csv_agrees("BasicBlockLogger", {"timestamp": "timestamp", "block": "block"})
assert column(json_lines("BasicBlockLogger"), "user_data") == column(entries, "block")

# Block figures, worked out again from the log: a block lasts until its wave's next entry.
durations = dict.fromkeys(column(blocks, "block"), 0)
for entry, following in zip(entries, entries[1:], strict=False):
    if all(entry[key] == following[key] for key in ("block_idx_x", "block_idx_y", "wave_num")):
        durations[entry["block"]] += following["timestamp"] - entry["timestamp"]
for block in blocks:
    lanes = [entry["active_lane_count"] for entry in entries if entry["block"] == block["block"]]
    assert (block["count"], block["duration"]) == (len(lanes), durations[block["block"]])
    assert abs(block["branchiness"] - (1 - sum(lanes) / (64 * len(lanes)))) < 1e-9
print("formats agree")
