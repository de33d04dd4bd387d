//! Why a capture cannot be read.

use std::io;

/// Its text ends the sentence "cannot read DIR: ...".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is something else at the path.
    #[error("it is not a capture; give the folder that `omniprobe capture -o` made")]
    NotACapture,
    /// The capture has a version that this release does not know.
    #[error("it is a capture of version {0}, and this omniprobe reads up to {known}; use a newer one", known = crate::VERSION)]
    Version(u32),
    /// The capture cannot be replayed without something that this release does not know.
    #[error("it needs {0:?}, which this omniprobe does not have; use a newer one")]
    Needs(String),
    /// One of its files is not as it was written.
    #[error("its file `{file}` {damage}; copy the folder again, or capture again")]
    Damaged {
        /// The file's name.
        file: &'static str,
        /// What is wrong with it, such as `is cut short`.
        damage: String,
    },
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}
