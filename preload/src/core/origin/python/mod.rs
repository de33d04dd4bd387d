//! Picks the user's line and PyTorch's module out of the launching thread's Python stack.

mod frames;

use std::sync::LazyLock;

use omniprobe_transport::Location;

use crate::core::exports::symbol;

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

pub fn is_loaded() -> bool {
    static IS_LOADED: LazyLock<bool> = LazyLock::new(|| symbol(libc::RTLD_DEFAULT, c"Py_GetVersion").is_some());
    *IS_LOADED
}

pub fn caller_and_module() -> (Option<Location>, Option<String>) {
    let (mut caller, mut module) = (None, None);
    for frame in frames::of_this_thread() {
        let function = frame.function();
        if function == MODULE_CALL && module.is_none() {
            // SAFETY: the method keeps `self` in its first variable.
            module = unsafe { frame.class_of_first_variable() };
        } else if let Some(file) = caller.is_none().then(|| frame.file()).filter(|file| is_users(file)) {
            caller = Some(Location { file, line: frame.line(), column: 0, function });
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
