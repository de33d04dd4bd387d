//! Code objects, bundles, fatbins, kernel metadata and line tables.
