//! The program that the doctor's trials run. It opens a GPU runtime at run time, so no host compiler is needed.
//!
//! Its words are a role, the runtime's library, and what the role needs:
//!
//! | Role | Needs | Does |
//! |---|---|---|
//! | `call` | a function | Calls it with 0 |
//! | `describe` | | Prints the first GPU's architecture, and on a second line its name and its runtime |
//! | `reverse`, `count` | a module | Runs that kernel and checks its results. HIP compiles a `.hip` file itself |

mod runtime;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use runtime::Runtime;

/// Threads in a workgroup of both kernels.
pub const WORKGROUP_SIZE: usize = 64;
/// Threads in one launch of `reverse`. Their workgroups reach every die of the largest GPUs.
pub const THREADS: usize = 1024 * WORKGROUP_SIZE;
/// `reverse` uses every so many elements of its input and of its tile.
const STRIDE: usize = 64;
/// The last element that `reverse` reads, which is also its value.
pub const LAST_INPUT: usize = (THREADS - 1) * STRIDE;
/// More than one, so that counters which were not zeroed would show.
pub const REVERSALS: usize = 3;
/// Launches of `count`. There are more than a hardware queue holds.
pub const COUNTS: usize = 20_000;

pub fn play(words: &[OsString]) -> anyhow::Result<()> {
    let (role, library, needs) = (&words[0], Path::new(&words[1]), words.get(2));
    let needs = || needs.context("the role needs another word");
    match role.to_str() {
        Some("call") => runtime::call(library, &needs()?.to_string_lossy()),
        Some("describe") => Runtime::open(library)?.describe().map(|description| println!("{description}")),
        Some("reverse") => reverse(&Runtime::open(library)?, Path::new(needs()?)),
        Some("count") => count(&Runtime::open(library)?, Path::new(needs()?)),
        _ => bail!("there is no role {}", role.display()),
    }
}

fn reverse(runtime: &Runtime, module: &Path) -> anyhow::Result<()> {
    let kernel = runtime.load(module, c"reverse")?;
    let input = runtime.upload(&Vec::from_iter(0..(THREADS * STRIDE) as u32))?;
    for _ in 0..REVERSALS {
        let output = runtime.upload(&vec![0; THREADS])?;
        runtime.launch(kernel, THREADS / WORKGROUP_SIZE, WORKGROUP_SIZE, &mut [input, output])?;
        expect(&runtime.download(output, THREADS)?, |index| (index ^ (WORKGROUP_SIZE - 1)) * STRIDE)?;
    }
    Ok(())
}

fn count(runtime: &Runtime, module: &Path) -> anyhow::Result<()> {
    let (kernel, counts) = (runtime.load(module, c"count")?, runtime.upload(&[0; WORKGROUP_SIZE])?);
    for _ in 0..COUNTS {
        runtime.launch(kernel, 1, WORKGROUP_SIZE, &mut [counts])?;
    }
    expect(&runtime.download(counts, WORKGROUP_SIZE)?, |_| COUNTS)
}

fn expect(results: &[u32], expected: impl Fn(usize) -> usize) -> anyhow::Result<()> {
    for (index, &result) in results.iter().enumerate() {
        ensure!(
            result as usize == expected(index),
            "element {index} of the result is {result}, not {}",
            expected(index)
        );
    }
    Ok(())
}
