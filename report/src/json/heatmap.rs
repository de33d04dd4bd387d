//! Heatmap's line for one dispatch.

use omniprobe_analyzers::heatmap::HeatTable;
use serde_json::{Value, json};

use super::line;
use crate::label::Label;
use crate::text::file_name;

pub(crate) fn dispatch(label: &Label, table: &HeatTable) -> String {
    let pages = table.pages.iter().map(|(&page, accesses)| {
        json!({ "start_address": page, "end_address": table.last_address(page), "accesses": accesses.total() })
    });
    let name = label.kernel.display_name();
    let mut object = json!({ "kernel": name, "dispatch_id": label.dispatch.id, "pages": Value::from_iter(pages) });
    if !label.dispatch.allocations.is_empty() {
        let buffers = table.buffers.iter().map(|buffer| {
            json!({
                "name": buffer.name,
                "start_address": buffer.allocation.start,
                "bytes": buffer.allocation.bytes,
                "reads": buffer.accesses.reads(),
                "writes": buffer.accesses.writes(),
                "untouched_bytes": buffer.touched.untouched_bytes(),
                "untouched_resolution": buffer.touched.block_bytes(),
            })
        });
        object["buffers"] = buffers.collect();
        let strays = table.strays.iter().map(|stray| {
            json!({
                "file": file_name(&stray.site.location),
                "line": stray.site.location.line,
                "column": stray.site.location.column,
                "accesses": stray.accesses,
                "lowest_address": stray.lowest_address,
            })
        });
        object["outside_allocations"] = strays.collect();
    }
    if let Some(it) = table.intervals {
        object["time_intervals"] =
            json!({ "count": it.count, "total": it.total, "first_start": it.first_start, "last_stop": it.last_stop });
    }
    line(label, object)
}
