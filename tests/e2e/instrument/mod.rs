//! The compiler pass and its plugins.
