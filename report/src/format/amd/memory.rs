//! MemoryAnalysis as AMD's text and as AMD's JSON array.

use std::collections::HashMap;
use std::io::{self, Write};

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::kind_name;
use omniprobe_analyzers::memory::{MemoryRow, MemorySummary, MemoryTable, rule};
use omniprobe_analyzers::model::Model;
use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::words::{Terms, file_name, place};
use omniprobe_transport::text::printable;
use omniprobe_transport::{AccessKind, Kernel, Location, Space};
use serde_json::{Value, json};

use super::pieces::{json_output, summary, text_output};
use crate::destination::Framing;
use crate::error::SetupError;
use crate::format::label::Label;
use crate::format::output::{Output, Place};
use crate::format::run::Run;
use crate::format::table::values::process;
use crate::format::text::findings::{self, PARTLY_CLEAN, Wording, excerpt};
use crate::format::text::{Style, say};
use crate::format::{launches, origin, variants};

/// One of the report's two parts.
struct Section {
    space: Space,
    heading: &'static str,
    clean: &'static str,
    end: &'static str,
    /// Our words after a finding's rate.
    rate_unit: &'static str,
}

const SECTIONS: [Section; 2] = [
    Section {
        space: Space::Global,
        heading: "=== L2 cache line use report ======================",
        clean: "No excess cache lines used for global memory accesses",
        end: "=== End of L2 cache line use report ===============",
        rate_unit: "times the lines needed",
    },
    Section {
        space: Space::Lds,
        heading: "=== Bank conflicts report =========================",
        clean: "No bank conflicts found",
        end: "=== End of bank conflicts report ====================",
        rate_unit: "extra passes each time",
    },
];

pub(super) fn text(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    text_output(place, dispatch_text, run_text)
}

pub(super) fn json(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    if place.append {
        return Err(SetupError::NotLineBased("MemoryAnalysis's JSON".into()));
    }
    json_output(place, Framing::json_array(), dispatch_json)
}

/// The ranked findings of all kernels, under AMD's headings and with AMD's sentences.
fn run_text(run: &Run, style: Style) -> String {
    if run.is_empty() {
        return "MemoryAnalysis has nothing to report: no accesses were recorded\n".into();
    }
    let summary: &MemorySummary = summary(run);
    let rows: HashMap<usize, Vec<&MemoryRow>> = (run.kernels.iter())
        .filter_map(|kernel| Some((kernel.index, summary.table(kernel)?.wasteful_rows().collect())))
        .collect();
    let part = |section: &Section, style: Style| {
        let wording = Wording {
            clean: section.clean,
            rate_unit: section.rate_unit,
            statement: &|found| sentences(found.kernel.kernel, rows[&found.id.kernel][found.id.position]),
        };
        format!(
            "\n{}\n{}{}\n",
            section.heading,
            findings::ranked(run, rule(section.space), style, &wording),
            section.end
        )
    };
    let variants = variants::contested(run, style);
    let style = style.after(&variants);
    // Where lines are few, the first part leaves room for the worst finding of the second.
    let shortest_second = if style.is_brief() { part(&SECTIONS[1], style.shortest()) } else { String::new() };
    let first = part(&SECTIONS[0], style.after(&shortest_second));
    let second = part(&SECTIONS[1], style.after(&first));
    first + &second + &variants
}

/// AMD's report of one dispatch, in the order of the source.
fn dispatch_text(label: &Label, table: &MemoryTable) -> String {
    let mut out = format!("\nMemory analysis of {}\n", label.title());
    origin::describe(label.provenance).iter().for_each(|line| say!(out, "{line}"));
    if table.rows.is_empty() {
        return out + "No accesses were recorded\n";
    }
    for section in &SECTIONS {
        say!(out, "\n{}", section.heading);
        let mut rows = table.rows.iter().filter(|row| row.space == section.space && row.figures.waste() > 0).peekable();
        if rows.peek().is_none() {
            let whole = label.omissions.iter().all(Omission::is_of_workgroups);
            say!(out, "{}", if whole { section.clean } else { PARTLY_CLEAN });
        }
        for row in rows {
            say!(out, "{}", place(&row.site.location));
            if let Some((line, caret)) = excerpt(label.kernel, &row.site.location) {
                say!(out, "{line}\n{caret}");
            }
            out += &sentences(label.kernel, row);
        }
        say!(out, "{}", section.end);
    }
    out
}

/// AMD's two lines on what the access is and what it cost.
fn sentences(kernel: &Kernel, row: &MemoryRow) -> String {
    let (operation, figures) = (row.operation(), row.figures);
    let (kind, ir_bytes) = (kind_name(operation.kind), operation.ir_bytes.unwrap_or(operation.bytes));
    let (isa_bytes, mnemonic) = operation.isa.as_ref().map_or((0, ""), |isa| (isa.bytes, &isa.mnemonic));
    // AMD's tool prints the brackets even when they are empty, so scripts expect them. PTX never has anything for them.
    let has_brackets = row.space != Space::Lds && (operation.isa.is_some() || Terms::of(kernel) == Terms::AMD);
    let isa = if has_brackets {
        format!(" ({isa_bytes} bytes at ISA level: \"{}\")", printable(mnemonic))
    } else {
        String::new()
    };
    let cost = match row.space {
        Space::Lds => format!("{} bank conflicts in total", figures.bank_conflicts),
        _ => format!("{} cache lines needed, {} cache lines used", figures.lines_needed, figures.lines_used),
    };
    format!("\t{kind} of {ir_bytes} bytes at IR level{isa}\n\texecuted {} times, {cost}\n", figures.executions)
}

/// One element of the array: one dispatch, with every row.
fn dispatch_json(label: &Label, table: &MemoryTable, out: &mut dyn Write) -> io::Result<()> {
    let accesses = |space| -> Vec<Value> {
        table.rows.iter().filter(|row| row.space == space).map(|row| access(label, row)).collect()
    };
    let architecture = &label.kernel.gpu.architecture;
    let mut element = json!({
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
                "code_hash": label.code_hash(),
                "probing": label.probing(),
            },
    });
    if launches::names_origin(label.provenance) {
        element["metadata"]["origin"] = origin::json(label.provenance);
    }
    write!(out, "{element}")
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
    access["active_lanes"] = row.active_lanes().into();
    access
}

fn source_location(location: &Location) -> Value {
    json!({ "file": file_name(location), "line": location.line, "column": location.column })
}
