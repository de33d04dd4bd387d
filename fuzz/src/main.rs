//! Runs the target that `FUZZ_TARGET` names under libFuzzer. scripts/fuzz builds it with coverage.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use omniprobe_fuzz::{Target, target, trace_chunks};

static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());
static TARGET: LazyLock<Target> = LazyLock::new(|| target(&NAME).expect("FUZZ_TARGET names a target"));

fuzz_target!(|bytes: &[u8]| TARGET(bytes));

fuzz_mutator!(|bytes: &mut [u8], size: usize, room: usize, seed: u32| {
    // Nearly every change to a trace would only break a checksum, so most are made inside its chunks.
    let entries = (*NAME == "trace" && !seed.is_multiple_of(16)).then(|| trace_chunks::unpack(&bytes[..size]));
    let Some(mut entries) = entries.flatten() else { return fuzzer_mutate(bytes, size, room) };
    let (old_size, entries_room) = (entries.len(), entries.len() + 256);
    entries.resize(entries_room, 0);
    let new_size = fuzzer_mutate(&mut entries, old_size, entries_room);
    let file = trace_chunks::pack(&entries[..new_size]);
    let kept = file.len().min(room);
    bytes[..kept].copy_from_slice(&file[..kept]);
    kept
});
