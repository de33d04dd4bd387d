//! MemoryAnalysis as text.

use omniprobe_analyzers::kind_name;
use omniprobe_analyzers::memory::{MemoryRow, MemoryTable};
use omniprobe_analyzers::summary::Gap;
use omniprobe_transport::Space;
use omniprobe_transport::text::printable;

use super::{dispatch_title, excerpt, place, say};
use crate::label::Label;

/// One of the report's two parts.
pub(super) struct Section {
    pub space: Space,
    pub heading: &'static str,
    pub clean: &'static str,
    pub end: &'static str,
}

pub(super) const SECTIONS: [Section; 2] = [
    Section {
        space: Space::Global,
        heading: "=== L2 cache line use report ======================",
        clean: "No excess cache lines used for global memory accesses",
        end: "=== End of L2 cache line use report ===============",
    },
    Section {
        space: Space::Lds,
        heading: "=== Bank conflicts report =========================",
        clean: "No bank conflicts found",
        end: "=== End of bank conflicts report ====================",
    },
];

/// Stands for a section's `clean` when data is missing.
pub(super) const PARTLY_CLEAN: &str = "Nothing found in the part that was recorded";

/// AMD's report of one dispatch, in the order of the source.
pub(crate) fn dispatch(label: &Label, table: &MemoryTable) -> String {
    let mut out = format!("\nMemory analysis of {}\n", dispatch_title(label));
    if table.rows.is_empty() {
        return out + "No accesses were recorded\n";
    }
    for section in &SECTIONS {
        say!(out, "\n{}", section.heading);
        let mut rows = table.rows.iter().filter(|row| row.space == section.space && row.figures.waste() > 0).peekable();
        if rows.peek().is_none() {
            let whole = label.gaps.iter().all(Gap::is_chosen);
            say!(out, "{}", if whole { section.clean } else { PARTLY_CLEAN });
        }
        for row in rows {
            say!(out, "{}", place(&row.site.location));
            if let Some((line, caret)) = excerpt(label.kernel, &row.site.location) {
                say!(out, "{line}\n{caret}");
            }
            out += &sentences(row);
        }
        say!(out, "{}", section.end);
    }
    out
}

/// AMD's two lines on what the access is and what it cost.
pub(super) fn sentences(row: &MemoryRow) -> String {
    let (operation, figures) = (row.operation(), row.figures);
    let (kind, ir_bytes) = (kind_name(operation.kind), operation.ir_bytes.unwrap_or(operation.bytes));
    let (isa_bytes, mnemonic) = operation.isa.as_ref().map_or((0, ""), |isa| (isa.bytes, &isa.mnemonic));
    let (isa, cost) = match row.space {
        Space::Lds => (String::new(), format!("{} bank conflicts in total", figures.bank_conflicts)),
        _ => (
            format!(" ({isa_bytes} bytes at ISA level: \"{}\")", printable(mnemonic)),
            format!("{} cache lines needed, {} cache lines used", figures.lines_needed, figures.lines_used),
        ),
    };
    format!("\t{kind} of {ir_bytes} bytes at IR level{isa}\n\texecuted {} times, {cost}\n", figures.executions)
}
