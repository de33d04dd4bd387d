//! One kernel, and the file that a GPU loads it from.

use std::borrow::Cow;

use omniprobe_capture::{Capture, Description};

/// A kernel that can stand in for the captured one.
pub struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) symbol: String,
    /// Whether this is the captured kernel, in the very same file.
    pub(crate) is_original: bool,
}

/// The kernels in what a compiler wrote: each one's symbol, and the index of the file that it is loaded from.
#[derive(Default)]
pub struct Kernels<'a> {
    pub symbols: Vec<(String, usize)>,
    pub files: Vec<Cow<'a, [u8]>>,
}

impl<'a> Kernels<'a> {
    pub fn add(&mut self, file: Cow<'a, [u8]>, symbols: impl IntoIterator<Item = String>) {
        self.symbols.extend(symbols.into_iter().map(|symbol| (symbol, self.files.len())));
        self.files.push(file);
    }
}

impl Code {
    pub(crate) fn new(capture: &Capture, bytes: &[u8], symbol: &str) -> Self {
        let is_original = bytes == capture.code && symbol == capture.description.symbol;
        Self { bytes: bytes.into(), symbol: symbol.into(), is_original }
    }

    pub(crate) fn captured(capture: &Capture) -> Self {
        Self::new(capture, &capture.code, &capture.description.symbol)
    }

    /// `theirs` are the offset and the size of each of its parameters.
    pub(crate) fn check_parameters(&self, description: &Description, theirs: &[(u32, u32)]) -> anyhow::Result<()> {
        let ours = Vec::from_iter(description.explicit_arguments().map(|it| (it.offset, it.bytes)));
        let sizes = |list: &[(u32, u32)]| Vec::from_iter(list.iter().map(|(_, bytes)| bytes.to_string())).join(", ");
        anyhow::ensure!(
            self.is_original || ours == theirs,
            "its arguments have ({}) bytes, and the captured ones ({}); keep the kernel's parameters as they were",
            sizes(theirs),
            sizes(&ours)
        );
        Ok(())
    }
}
