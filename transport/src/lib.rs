//! Records, rings, control messages, trace files and AMD's wire format.
