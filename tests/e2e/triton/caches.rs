//! Where compiled kernels are kept, and when they are used again.

use std::fs;

use omniprobe_tests::repository;

use super::{COMPILE_ONE, User, compiled, files_in};

#[test]
fn the_ordinary_cache_is_left_alone_however_it_is_named() {
    let user = User::new();
    let in_script = "os.environ['TRITON_CACHE_DIR'] = os.path.abspath('mine')";
    for (flags, statement, is_refused) in
        [("", in_script, false), ("-c mine", in_script, true), ("-c .triton/cache", "", true)]
    {
        let (result, run) = user.compile_one(&format!("-i -a MemoryAnalysis {flags}"), "hip", &[statement]);
        assert_eq!(result["cloned"], true);
        assert_eq!(run.stderr.contains("is Triton's own cache"), is_refused, "{}", run.stderr);
        assert_eq!(files_in(user.home.path()), [""; 0].map(std::path::PathBuf::from));
    }
}

#[test]
fn a_copied_script_gets_its_own_lines() {
    let user = User::new();
    for name in ["first.py", "second.py"] {
        fs::copy(repository(COMPILE_ONE), user.path(name)).unwrap();
        let (result, _) = compiled(user.python("-i -a MemoryAnalysis -c clones").args([name, "cuda"]));
        assert!(result["notes"]["ptx"].as_str().unwrap().contains(&format!("/{name}\"")));
    }
}
