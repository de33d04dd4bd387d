//! The layouts that AMD's Omniprobe has fixed, and that users' scripts read.
//!
//! They are the only outputs that know an analyzer by name and read its own tables. Where we have more to say than
//! AMD's tool does, it follows their lines, columns or keys.

mod blocks;
mod heatmap;
mod logs;
mod memory;
mod pieces;

use super::output::Open;

/// The layout that takes the place of a format's own for one of the built-in analyzers.
pub(super) fn layout(analyzer: &str, format: &str) -> Option<Open> {
    Some(match (analyzer, format) {
        ("MemoryAnalysis", "text") => memory::text,
        ("MemoryAnalysis", "json") => memory::json,
        ("Heatmap", "text") => heatmap::text,
        ("Heatmap", "json") => heatmap::json,
        ("AddressLogger", "text") => logs::address_text,
        ("AddressLogger", "csv") => logs::address_csv,
        ("AddressLogger", "json") => logs::address_json,
        ("BasicBlockAnalysis", "text") => blocks::text,
        ("BasicBlockAnalysis", "csv") => blocks::csv,
        ("BasicBlockAnalysis", "json") => blocks::json,
        ("BasicBlockLogger", "text") => logs::block_text,
        ("BasicBlockLogger", "json") => logs::block_json,
        _ => return None,
    })
}
