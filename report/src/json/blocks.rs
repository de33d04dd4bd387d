//! BasicBlockAnalysis's lines for one dispatch: where its waves ran, and then each block.

use omniprobe_analyzers::blocks::{BlockTable, Unit, UnitId};
use serde_json::{Value, json};

use super::line;
use crate::label::Label;
use crate::text::blocks::tick_name;
use crate::text::file_name;

pub(crate) fn dispatch(label: &Label, table: &BlockTable) -> String {
    let (name, id) = (label.kernel.display_name(), label.dispatch.id);
    let mut placement = json!({ "kernel": name, "dispatch": id, "resources": resources(table) });
    if table.omits_workgroups {
        placement["omits_workgroups"] = true.into();
    }
    let mut out = line(label, placement);
    let kernel_branchiness = table.branchiness(&table.rows);
    for (row, share) in table.shares() {
        let [min, p50, p90, p99, max] = row.executions.durations.five_figures();
        let block = json!({
            "kernel": name,
            "kernel_file_name": file_name(&row.site.location),
            "block_duration": row.duration(),
            "block_end_line": row.block().end_line,
            "block_start_line": row.site.location.line,
            "dispatch_id": id,
            "block_branchiness": table.branchiness([row]),
            "block_count": row.executions.count,
            "block_overhead": share,
            "kernel_branchiness": kernel_branchiness,
            "instructions": Value::from_iter(row.instructions()),
            "function": row.site.location.function,
            "block": row.block().index,
            "durations": {
                "unit": tick_name(label.kernel.gpu.clock),
                "includes_probe_time": table.includes_probe_time,
                "min": min, "p50": p50, "p90": p90, "p99": p99, "max": max,
            },
        });
        out += &line(label, block);
    }
    out
}

fn resources(table: &BlockTable) -> Value {
    type Units<'a> = [(&'a UnitId, &'a Unit)];
    let unit = |&(id, unit): &(&UnitId, &Unit)| {
        json!({
            format!("cu_{}", id.compute_unit): Value::from_iter(unit.workgroups.iter().map(|[x, y, z]| format!("({x},{y},{z})"))),
            "avg_wave_count": unit.listed_waves / unit.workgroups.len().max(1) as u64,
        })
    };
    let engine =
        |units: &Units| json!({ format!("se_{}", units[0].0.shader_engine): Value::from_iter(units.iter().map(unit)) });
    let xcc = |units: &Units| {
        let engines = units.chunk_by(|a, b| a.0.shader_engine == b.0.shader_engine);
        json!({ format!("xcc_{}", units[0].0.xcc): Value::from_iter(engines.map(engine)) })
    };
    Vec::from_iter(&table.units).chunk_by(|a, b| a.0.xcc == b.0.xcc).map(xcc).collect()
}
