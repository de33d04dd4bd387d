//! The software GPU beneath the real runtime.
