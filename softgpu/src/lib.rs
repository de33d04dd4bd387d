//! A software GPU beneath the real ROCm runtime.
