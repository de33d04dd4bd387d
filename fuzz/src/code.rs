//! Targets for the code that compilers write, and for the scopes that choose which of it is probed.

use std::hint::black_box;

use omniprobe_codeobj::{CodeObject, LineTable, Metadata, base_name, cubin, cubin_code, demangle, fatbin, sass};
use omniprobe_instrument::amd::{self, Clones, EVERY_CLONE};
use omniprobe_instrument::ptx::{self, Program, Unit, abi};
use omniprobe_instrument::scope::Scope;

/// Only this many kernels of an input are tried, because more would run the same code again.
const KERNELS: usize = 4;

/// An AMD code object. The runtime unpacks bundles, so the preload never parses one.
pub fn code_object(bytes: &[u8]) {
    let Ok(object) = CodeObject::parse(bytes) else { return };
    black_box((object.metadata_note().and_then(|note| Metadata::parse(&note)).ok(), object.variables()));
    let clones = Clones::read(bytes);
    for kernel in
        object.kernel_descriptors().iter().filter(|it| !amd::is_clone(&String::from_utf8_lossy(it.name))).take(KERNELS)
    {
        let symbol = String::from_utf8_lossy(kernel.name);
        black_box((base_name(&demangle(&symbol)), object.bytes_at(kernel.address, kernel.size)));
        black_box(EVERY_CLONE.map(|probes| clones.find(&symbol, probes).ok()));
    }
    if let Ok(lines) = LineTable::read(&object) {
        black_box(lines.file_spellings().ok());
        object.functions().iter().take(KERNELS).for_each(|function| drop(lines.frames(function.address)));
    }
}

/// A fatbin with its cubins, or a bare cubin.
pub fn fatbin(bytes: &[u8]) {
    let read_cubin = |bytes: &[u8]| {
        black_box((bytes.first_chunk().map(cubin::size), cubin::embedded_ptx(bytes)));
        for function in cubin_code::reachable(bytes, b"fill") {
            sass::memory_instructions(function.code, 90)
                .for_each(|(offset, _)| drop(black_box(function.lines(offset))));
        }
        cubin::remove_yields(&mut bytes.to_vec(), "_");
    };
    read_cubin(bytes);
    black_box(omniprobe_instrument::ptx::Listing::read(bytes, "sm_90"));
    let entries = fatbin::entries(bytes).unwrap_or_default();
    entries.iter().filter_map(|entry| entry.contents().ok()).for_each(|contents| read_cubin(&contents));
}

pub fn ir(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (scope, unmerged) = (&Scope::default(), bytes.len().is_multiple_of(2).then_some(&*text));
    black_box(
        amd::rewrite(&text, &amd::Options { clones: &EVERY_CLONE, scope, target: Some("gfx942"), unmerged }).ok(),
    );
}

pub fn ptx(bytes: &[u8]) {
    let Ok(unit) = Unit::parse(bytes) else { return };
    let program = Program::new(vec![unit]);
    let (probes, count) = (EVERY_CLONE[bytes.len() % EVERY_CLONE.len()], bytes.len().is_multiple_of(2));
    let options = ptx::Options { probes, count, scope: &Scope::default(), max_registers: 64 };
    for (name, _) in program.kernels().take(KERNELS) {
        if let Ok(clone) = program.clone_kernel(name, &options) {
            assert!(clone.ptx.contains(abi::LINK_SYMBOL));
            black_box(clone.counters.totals(&vec![1; clone.counters.result_words()], 0));
        }
    }
}

/// A scope reaches the compiler and the preload as text, so it must print as it parses.
pub fn scope(bytes: &[u8]) {
    for scope in [Scope::parse_file(bytes, "scope"), Scope::parse(&String::from_utf8_lossy(bytes))].iter().flatten() {
        black_box(scope.contains("/src/kernel.hip", 42));
        assert_eq!(Scope::parse(&scope.to_string()).as_ref(), Ok(scope));
    }
}
