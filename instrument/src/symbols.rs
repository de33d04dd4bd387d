//! Tells the symbols that the pass adds to AMD's code from the program's own.

/// Starts every symbol that the pass adds.
pub(crate) const PREFIX: &str = "__omniprobe_";

/// Whether `symbol` is one that the pass added.
pub fn is_clone(symbol: &str) -> bool {
    symbol.starts_with(PREFIX)
}
