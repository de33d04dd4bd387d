//! Picks the user's line and PyTorch's module out of the launching thread's Python stack.

mod frames;

use std::sync::{LazyLock, Mutex};

use omniprobe_transport::Location;
use rustc_hash::FxHashMap;

use self::frames::Frame;
use crate::core::exports::symbol;
use crate::core::guard::lock;

/// Packages that launch kernels for their callers. A library of models, such as Transformers, counts as the user's.
const FRAMEWORKS: [&str; 13] = [
    "torch",
    "triton",
    "cupy",
    "cupyx",
    "numba",
    "numba_cuda",
    "cuda",
    "jax",
    "jaxlib",
    "flydsl",
    "hip",
    "pycuda",
    "warp",
];
/// Every call of a `torch.nn.Module` passes through this method.
const MODULE_CALL: &str = "_wrapped_call_impl";
const MOST_ROLES: usize = 1 << 14;

pub fn is_loaded() -> bool {
    static IS_LOADED: LazyLock<bool> = LazyLock::new(|| symbol(libc::RTLD_DEFAULT, c"Py_GetVersion").is_some());
    *IS_LOADED
}

/// What a frame's code is to a launch.
#[derive(Clone, Copy)]
enum Role {
    ModuleCall,
    Users,
    Other,
}

impl Role {
    fn of(frame: &Frame) -> Self {
        match frame.function() == MODULE_CALL {
            true => Self::ModuleCall,
            false if is_users(&frame.file()) => Self::Users,
            false => Self::Other,
        }
    }
}

pub fn caller_and_module() -> (Option<Location>, Option<String>) {
    /// Reading the names of a deep stack takes longer than all the rest of a launch.
    static ROLES: LazyLock<Mutex<FxHashMap<[usize; 3], Role>>> = LazyLock::new(Mutex::default);
    let (mut caller, mut module, mut roles) = (None, None, lock(&ROLES));
    if roles.len() >= MOST_ROLES {
        roles.clear();
    }
    for frame in frames::of_this_thread() {
        match *roles.entry(frame.identity()).or_insert_with(|| Role::of(&frame)) {
            // The name is read again, since other code may have come to lie where the method's did.
            Role::ModuleCall if module.is_none() && frame.function() == MODULE_CALL => {
                // SAFETY: the method keeps `self` in its first variable.
                module = unsafe { frame.class_of_first_variable() };
            }
            Role::Users if caller.is_none() => {
                caller =
                    Some(Location { file: frame.file(), line: frame.line(), column: 0, function: frame.function() });
            }
            _ => {}
        }
        if caller.is_some() && module.is_some() {
            break;
        }
    }
    (caller, module)
}

fn is_users(file: &str) -> bool {
    let folders: Vec<_> = file.split('/').rev().skip(1).collect();
    let package = folders.windows(2).find(|pair| pair[1].ends_with("-packages")).map(|pair| pair[0]);
    // Inductor names its files by a hash, in a folder that has two of its letters.
    let is_generated = file
        .rsplit('/')
        .next()
        .zip(folders.first())
        .is_some_and(|(name, folder)| name.len() == 55 && name.starts_with('c') && name.get(1..3) == Some(folder));
    let is_standard = package.is_none() && file.contains("/lib/python3") && !file.contains("-packages/");
    let is_framework = package.is_some_and(|package| FRAMEWORKS.contains(&package));
    let is_hook = folders.first() == Some(&"omniprobe_triton");
    !(file.starts_with('<') || is_generated || is_standard || is_framework || is_hook)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frameworks_and_generated_code_are_not_the_users() {
        let generated = format!("/tmp/cache/ab/cab{}.py", "x".repeat(49));
        let others = [
            "/env/lib/python3.12/site-packages/torch/nn/modules/linear.py",
            "/usr/lib/python3/dist-packages/cupy/_core/x.py",
            "/usr/lib/python3.12/contextlib.py",
            "<eval_with_key>.3",
            &generated,
        ];
        assert_eq!(others.map(is_users), [false; 5]);
        let users = ["train.py", "/home/me/torch/train.py", "/env/lib/python3.12/site-packages/transformers/gpt2.py"];
        assert_eq!(users.map(is_users), [true; 3]);
    }
}
