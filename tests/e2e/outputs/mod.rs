//! Output files, read back by other programs.
