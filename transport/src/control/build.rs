//! What the daemon must know of a kernel's build, and no report shows.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// What is known of the build that a kernel came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Build {
    /// When the file that holds the kernel was written. Code that was compiled at run time has none.
    pub written: Option<SystemTime>,
    /// The MD5 sums of the sources, by the last part of their paths.
    pub checksums: BTreeMap<String, BTreeSet<[u8; 16]>>,
    /// Whether the kernel may call `malloc`, for which the runtime allocates while the kernel runs.
    pub may_allocate: bool,
}
