//! The library that is injected into the program.
