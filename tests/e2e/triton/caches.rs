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
        assert_eq!(files_in(user.home.path()).first(), None);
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

#[test]
fn a_cache_that_cannot_be_written_does_not_stop_the_program() {
    let user = User::new();
    fs::write(user.path("file"), "").unwrap();
    let (result, run) = user.compile_one("-i -c file/clones", "hip", &[]);
    assert!(run.stderr.contains("file/clones cannot be written (Not a directory)"), "{}", run.stderr);
    assert_eq!(result["cloned"], true);

    let full_disk = "import builtins
def full(path, mode='r', *rest, real=open, **more):
    return real('/dev/full' if '/clones/' in str(path) and 'w' in mode else path, mode, *rest, **more)
builtins.open = full";
    let (result, run) = user.compile_one("-i -c clones", "cuda", &[full_disk]);
    assert_eq!(run.stderr.matches("No space left on device").count(), 1, "{}", run.stderr);
    assert!(result["notes"]["ptx"].is_string());
}
