//! PTX rewriting and CUDA interception, as far as they can be tested with no GPU.
