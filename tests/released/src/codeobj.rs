//! Uses everything that `omniprobe-codeobj` made public in release 0.1. This file is frozen.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fmt::Display;
use std::ops::Range;
use std::panic::UnwindSafe;

use omniprobe_codeobj as codeobj;

use crate::AllAutoTraits;

const _: usize = codeobj::cubin::HEADER_BYTES;
fn cubin_size(header: &[u8; 64]) -> Option<usize> { codeobj::cubin::size(header) }
fn cubin_embedded_ptx(cubin: &[u8]) -> Vec<Vec<u8>> { codeobj::cubin::embedded_ptx(cubin) }
fn cubin_remove_yields(cubin: &mut [u8], word: &str) { codeobj::cubin::remove_yields(cubin, word) }
const _: u32 = codeobj::fatbin::MAGIC;
const _: usize = codeobj::fatbin::HEADER_BYTES;
const _: u64 = codeobj::fatbin::MAX_ENTRY_BYTES;

mod fatbin_error {
    use super::*;
    use codeobj::fatbin::Error as It;
    fn exhaustive(it: codeobj::fatbin::Error) { match it { It::NotFatbin | It::Damaged | It::TooLarge => {} } }
    const _: () = assert!(It::NotFatbin as u32 == 0 && It::Damaged as u32 == 1 && It::TooLarge as u32 == 2);
    fn traits() { implements!(codeobj::fatbin::Error: Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

mod fatbin_kind {
    use super::*;
    use codeobj::fatbin::Kind as It;
    fn exhaustive(it: codeobj::fatbin::Kind) { match it { It::Ptx | It::Cubin | It::Other => {} } }
    const _: () = assert!(It::Ptx as u32 == 0 && It::Cubin as u32 == 1 && It::Other as u32 == 2);
    fn traits() { implements!(codeobj::fatbin::Kind: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod fatbin_entry {
    use super::*;
    fn field_kind<'a>(it: &mut codeobj::fatbin::Entry<'a>, value: codeobj::fatbin::Kind) { it.kind = value }
    fn field_architecture<'a>(it: &mut codeobj::fatbin::Entry<'a>, value: u32) { it.architecture = value }
    fn is_specific<'a>(this: &codeobj::fatbin::Entry<'a>) -> bool { codeobj::fatbin::Entry::is_specific(this) }
    fn contents<'a>(this: &codeobj::fatbin::Entry<'a>) -> Result<Cow<'a, [u8]>, codeobj::fatbin::Error> { codeobj::fatbin::Entry::contents(this) }
    fn traits<'a>() { implements!(codeobj::fatbin::Entry<'a>: Clone + Copy + Debug + AllAutoTraits); }
}

fn fatbin_size(header: &[u8; 16]) -> Result<usize, codeobj::fatbin::Error> { codeobj::fatbin::size(header) }
fn fatbin_entries(fatbin: &[u8]) -> Result<Vec<codeobj::fatbin::Entry<'_>>, codeobj::fatbin::Error> { codeobj::fatbin::entries(fatbin) }

mod code_object {
    use super::*;
    fn parse<'a>(bytes: &'a [u8]) -> Result<codeobj::CodeObject<'a>, codeobj::Error> { codeobj::CodeObject::parse(bytes) }
    fn kernel_descriptors<'a>(this: &codeobj::CodeObject<'a>) -> Vec<codeobj::Symbol<'a>> { codeobj::CodeObject::kernel_descriptors(this) }
    fn functions<'a>(this: &codeobj::CodeObject<'a>) -> Vec<codeobj::Symbol<'a>> { codeobj::CodeObject::functions(this) }
    fn variables<'a>(this: &codeobj::CodeObject<'a>) -> Vec<codeobj::Symbol<'a>> { codeobj::CodeObject::variables(this) }
    fn bytes_at<'a>(this: &codeobj::CodeObject<'a>, address: u64, size: u64) -> Option<&'a [u8]> { codeobj::CodeObject::bytes_at(this, address, size) }
    fn section<'a>(this: &codeobj::CodeObject<'a>, name: &str) -> Option<&'a [u8]> { codeobj::CodeObject::section(this, name) }
    fn section_addresses<'a>(this: &codeobj::CodeObject<'a>, name: &str) -> Option<Range<u64>> { codeobj::CodeObject::section_addresses(this, name) }
    fn metadata_note<'a>(this: &codeobj::CodeObject<'a>) -> Result<Vec<u8>, codeobj::Error> { codeobj::CodeObject::metadata_note(this) }
    fn traits<'a>() { implements!(codeobj::CodeObject<'a>: AllAutoTraits); }
}

mod symbol {
    use super::*;
    fn literal<'a>(name: &'a [u8], address: u64, size: u64) -> codeobj::Symbol<'a> { codeobj::Symbol { name, address, size } }
    fn traits<'a>() { implements!(codeobj::Symbol<'a>: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

fn base_name(name: &str) -> &str { codeobj::base_name(name) }
fn demangle(symbol: &str) -> String { codeobj::demangle(symbol) }

mod frame {
    use super::*;
    fn literal(file: String, line: u32, column: u32, function: String) -> codeobj::Frame { codeobj::Frame { file, line, column, function } }
    fn traits() { implements!(codeobj::Frame: Clone + Debug + Default + PartialEq + Eq + AllAutoTraits); }
}

mod line_table {
    use super::*;
    fn read<'a>(object: &codeobj::CodeObject<'a>) -> Result<codeobj::LineTable<'a>, codeobj::Error> { codeobj::LineTable::read(object) }
    fn frames<'a>(this: &codeobj::LineTable<'a>, address: u64) -> Vec<codeobj::Frame> { codeobj::LineTable::frames(this, address) }
    fn file_spellings<'a>(this: &codeobj::LineTable<'a>) -> Result<BTreeSet<Vec<u8>>, codeobj::Error> { codeobj::LineTable::file_spellings(this) }
    fn traits<'a>() { implements!(codeobj::LineTable<'a>: Send + Unpin + UnwindSafe); }
}

mod kernel_argument {
    use super::*;
    fn literal(name: Vec<u8>, offset: u32, size: u32, kind: String) -> codeobj::KernelArgument { codeobj::KernelArgument { name, offset, size, kind } }
    fn is_hidden(this: &codeobj::KernelArgument) -> bool { codeobj::KernelArgument::is_hidden(this) }
    fn traits() { implements!(codeobj::KernelArgument: Clone + Debug + Default + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod kernel_metadata {
    use super::*;
    fn literal(descriptor: Vec<u8>, arguments: Vec<codeobj::KernelArgument>, argument_bytes: u32, lds_bytes: u32, scratch_bytes: u32, dynamic_stack: bool, max_workgroup_size: u32, wave_size: u32) -> codeobj::KernelMetadata { codeobj::KernelMetadata { descriptor, arguments, argument_bytes, lds_bytes, scratch_bytes, dynamic_stack, max_workgroup_size, wave_size } }
    fn explicit_arguments<'s>(this: &'s codeobj::KernelMetadata) -> impl Iterator<Item = &'s codeobj::KernelArgument> { codeobj::KernelMetadata::explicit_arguments(this) }
    fn traits() { implements!(codeobj::KernelMetadata: Clone + Debug + Default + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod metadata {
    use super::*;
    fn literal(kernels: Vec<codeobj::KernelMetadata>) -> codeobj::Metadata { codeobj::Metadata { kernels } }
    fn parse(notes: &[u8]) -> Result<codeobj::Metadata, codeobj::Error> { codeobj::Metadata::parse(notes) }
    fn kernel<'s>(this: &'s codeobj::Metadata, symbol: &[u8]) -> Option<&'s codeobj::KernelMetadata> { codeobj::Metadata::kernel(this, symbol) }
    fn traits() { implements!(codeobj::Metadata: Clone + Debug + Default + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod error {
    use super::*;
    use codeobj::Error as It;
    fn exhaustive(it: codeobj::Error) { match it { It::Elf(..) | It::NoMetadata | It::Metadata(..) | It::Dwarf(..) => {} } }
    fn variant_elf(field0: object::Error) -> codeobj::Error { It::Elf(field0) }
    fn variant_metadata(field0: rmp_serde::decode::Error) -> codeobj::Error { It::Metadata(field0) }
    fn variant_dwarf(field0: gimli::Error) -> codeobj::Error { It::Dwarf(field0) }
    fn traits() { implements!(codeobj::Error: Send + Sync + Unpin + Debug + std::error::Error + Display + From<object::Error> + From<rmp_serde::decode::Error> + From<gimli::Error>); }
}
