//! The rewriter behind a C interface. `entry.cpp`, which is built against the user's compiler, is its only caller.

use std::ffi::c_void;

use omniprobe_instrument::amd::{self, BackEnd, Options};
use omniprobe_instrument::ir_text;
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::Probes;

/// Bytes that are lent for the length of a call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text {
    start: *const u8,
    length: usize,
}

impl Text {
    fn of(text: &str) -> Self {
        Self { start: text.as_ptr(), length: text.len() }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Answer {
    /// The module with its clones.
    Module,
    /// Why there are no clones. The compilation goes on.
    Warning,
    /// The compilation must fail.
    Error,
}

/// The passes to run on the module before it is handed over.
#[unsafe(no_mangle)]
pub extern "C" fn omniprobe_merging_passes(level: u32) -> Text {
    Text::of(amd::merging_passes(level))
}

/// Gives `answer` the rewritten module, a message, or both. `clones` has bit `p` set for a clone with the probes `p`.
///
/// # Safety
/// `merged` and `unmerged` must point at as many bytes as they say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omniprobe_rewrite(
    merged: Text,
    unmerged: Text,
    clones: u32,
    copies_use_own_alignment: bool,
    answer: extern "C" fn(*mut c_void, Answer, Text),
    context: *mut c_void,
) {
    // SAFETY: the caller promises it.
    let [merged, unmerged] =
        [merged, unmerged].map(|text| ir_text(unsafe { std::slice::from_raw_parts(text.start, text.length) }));
    let say = |kind, text: &str| answer(context, kind, Text::of(text));
    let scope = match Scope::from_environment() {
        Ok(scope) => scope,
        Err(error) => return say(Answer::Error, &error.to_string()),
    };
    let clones: Vec<_> = (1..u32::BITS).filter(|probes| clones >> probes & 1 != 0).map(Probes).collect();
    let options = Options { clones: &clones, scope: &scope, target: None, unmerged: Some(&unmerged) };
    let mut back_end = BackEnd::default();
    back_end.copies_use_own_alignment = copies_use_own_alignment;
    match std::panic::catch_unwind(|| amd::rewrite_for(&merged, &options, back_end)) {
        Ok(Ok(rewritten)) => {
            rewritten.warning.inspect(|warning| say(Answer::Warning, warning));
            say(Answer::Module, &rewritten.ir);
        }
        Ok(Err(error)) => say(Answer::Warning, &error.to_string()),
        Err(_) => say(Answer::Warning, "the rewriter failed"),
    }
}
