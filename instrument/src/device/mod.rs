//! All code that runs on a GPU: LLVM IR in `amd/` and PTX in `nvidia/`.
//!
//! The files are templates. `{{name}}` stands for a value, and `{{name:hex}}` for a number in hexadecimal. The layout of
//! records comes from `layout`, a GPU's lines and banks from `shape`, and a front end adds its own structures' offsets.

mod layout;
mod shape;
#[cfg(test)]
mod tests;

pub(crate) use layout::{form, space_bits, tag_bits};
pub(crate) use shape::{SECTOR_BYTES, Shape, WARP_LANES};

/// What every AMD probe needs.
pub(crate) const AMD_COMMON: &str = include_str!("amd/common.ll");
pub(crate) const AMD_ACCESS: &str = include_str!("amd/access.ll");
pub(crate) const AMD_BLOCK: &str = include_str!("amd/block.ll");
pub(crate) const AMD_COUNT: &str = include_str!("amd/count.ll");
pub(crate) const AMD_RANGE: &str = include_str!("amd/range.ll");

pub(crate) const NVIDIA_CACHED_COPY: &str = include_str!("nvidia/cached_copy.ptx");
pub(crate) const NVIDIA_DIRECT: &str = include_str!("nvidia/direct.ptx");
pub(crate) const NVIDIA_FINISH: &str = include_str!("nvidia/finish.ptx");
pub(crate) const NVIDIA_MEASURE: &str = include_str!("nvidia/measure.ptx");
pub(crate) const NVIDIA_PATCH: &str = include_str!("nvidia/patch.ptx");
pub(crate) const NVIDIA_PATCH_QUICK: &str = include_str!("nvidia/patch_quick.ptx");
pub(crate) const NVIDIA_PROLOGUE: &str = include_str!("nvidia/prologue.ptx");
pub(crate) const NVIDIA_QUICK: &str = include_str!("nvidia/quick.ptx");
pub(crate) const NVIDIA_REDUX: &str = include_str!("nvidia/redux.ptx");
pub(crate) const NVIDIA_SEND: &str = include_str!("nvidia/send.ptx");
pub(crate) const NVIDIA_TALLY: &str = include_str!("nvidia/tally.ptx");

/// The offsets of a structure's fields, under names such as `Link.rings`.
macro_rules! offsets {
    ($type:ty: $($($field:ident).+),*) => {
        [$((concat!(stringify!($type), $(".", stringify!($field)),+), std::mem::offset_of!($type, $($field).+))),*]
    };
}
pub(crate) use offsets;

/// Fills in `template` from the shared constants, `numbers` and `texts`.
///
/// # Panics
/// If the template has a name that nothing defines. No input of a user's is ever part of a template.
pub(crate) fn fill(template: &str, numbers: &[(&str, usize)], texts: &[(&str, &str)]) -> String {
    let numbers = [&layout::constants(), &shape::constants(), numbers].concat();
    let mut parts = template.split("{{");
    let mut code = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (name, rest) = part.split_once("}}").expect("each name in device code is closed");
        let value = match name.strip_suffix(":hex") {
            Some(name) => find(&numbers, name).map(|number| format!("{number:#x}")),
            None => find(&numbers, name).map(|number| number.to_string()).or(find(texts, name).map(String::from)),
        };
        code += &value.unwrap_or_else(|| panic!("the device code has `{name}`, which nothing defines"));
        code += rest;
    }
    code
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
}
