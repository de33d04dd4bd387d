//! The Analyzer trait, the memory models and the analyzers.
