//! LLVM IR and PTX in, instrumented clones and site tables out.
