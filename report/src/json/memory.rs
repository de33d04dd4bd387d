//! One element of MemoryAnalysis's array: one dispatch, with every row.

use omniprobe_analyzers::kind_name;
use omniprobe_analyzers::memory::{MemoryRow, MemoryTable};
use omniprobe_analyzers::model::Model;
use omniprobe_transport::{AccessKind, Location, Space};
use serde_json::{Value, json};

use super::process;
use crate::label::Label;
use crate::text::file_name;

pub(crate) fn dispatch(label: &Label, table: &MemoryTable) -> String {
    let accesses = |space| -> Vec<Value> {
        table.rows.iter().filter(|row| row.space == space).map(|row| access(label, row)).collect()
    };
    let architecture = &label.kernel.gpu.architecture;
    json!({
            "kernel_analysis": {
                "kernel_info": { "name": label.kernel.display_name(), "dispatch_id": label.dispatch.id },
                "cache_analysis": { "accesses": accesses(Space::Global) },
                "bank_conflicts": { "accesses": accesses(Space::Lds) },
            },
            "metadata": {
                "version": env!("CARGO_PKG_VERSION"),
                "timestamp": chrono::Local::now().format("%Y-%m-%d %H:%M:%S").to_string(),
                "gpu_info": {
                    "architecture": if architecture.is_empty() { "unknown" } else { architecture },
                    "cache_line_size": Model::of(architecture).line_bytes(AccessKind::Read),
                },
                "kernel": label.kernel.name,
                "variant": label.variant(),
                "coverage": label.coverage(),
                "process": process(&label.dispatch.process),
    },
    })
    .to_string()
}

fn access(label: &Label, row: &MemoryRow) -> Value {
    let (location, operation, figures) = (&row.site.location, row.operation(), row.figures);
    let mut info = json!({
        "type": kind_name(operation.kind),
        "execution_count": figures.executions,
        "ir_bytes": operation.ir_bytes.unwrap_or(operation.bytes),
    });
    if row.space == Space::Lds {
        info["total_conflicts"] = figures.bank_conflicts.into();
    } else {
        info["isa_bytes"] = operation.isa.as_ref().map_or(0, |isa| isa.bytes).into();
        info["isa_instruction"] = operation.isa.as_ref().map_or("", |isa| &isa.mnemonic).into();
        info["cache_lines"] = json!({ "needed": figures.lines_needed, "used": figures.lines_used });
    }
    let mut access = json!({
        "source_location": source_location(location),
        "code_context": label.kernel.sources.line(&location.file, location.line).unwrap_or_default().trim(),
        "access_info": info,
        "bytes": operation.bytes,
        "function": location.function,
    });
    if !row.site.inlined_at.is_empty() {
        access["inlined_at"] = row.site.inlined_at.iter().map(source_location).collect();
    }
    access
}

fn source_location(location: &Location) -> Value {
    json!({ "file": file_name(location), "line": location.line, "column": location.column })
}
