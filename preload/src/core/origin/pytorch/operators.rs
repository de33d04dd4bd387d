//! Finds PyTorch's operators on this thread's native stack. Each is entered through a function `at::_ops::NAME::call`.

use std::ffi::CStr;
use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::FxHashMap;

use crate::core::guard::lock;
use crate::core::origin::native;

const MOST_RECENT: usize = 1 << 14;

/// By return address. `dladdr` reads a library's whole symbol table.
static KNOWN: native::Known<Arc<str>> = LazyLock::new(Mutex::default);

/// A kernel, a Python line and a depth of the stack.
type Place = (u64, u32, usize);

/// Unwinding takes longer than all the rest of a launch.
static RECENT: LazyLock<Mutex<FxHashMap<Place, Operators>>> = LazyLock::new(Mutex::default);

/// From the innermost outwards. An overload's name follows its operator's, as in `add_Tensor`.
pub type Operators = Vec<Arc<str>>;

/// Those that are launching `kernel` for the user's `line`.
pub fn running(kernel: u64, line: u32) -> Operators {
    let key = (kernel, line, (&raw const line).addr());
    let known = lock(&RECENT).get(&key).cloned();
    known.unwrap_or_else(|| {
        let (operators, mut recent) = (on_stack(), lock(&RECENT));
        if recent.len() >= MOST_RECENT {
            recent.clear();
        }
        recent.entry(key).or_insert(operators).clone()
    })
}

fn on_stack() -> Operators {
    let mut operators: Vec<_> = native::on_stack(&KNOWN, operator_at).collect();
    operators.dedup();
    operators
}

fn operator_at(address: usize) -> Option<Arc<str>> {
    let address = std::ptr::with_exposed_provenance(address);
    // SAFETY: `dladdr` fills in the plain struct, and the name belongs to a library that is running.
    let symbol = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0 && !info.dli_sname.is_null()).then(|| CStr::from_ptr(info.dli_sname))?
    };
    name_after("_ZN2at4_ops", symbol.to_str().ok()?).map(Into::into)
}

/// The name that follows `prefix` in a mangled symbol.
pub fn name_after<'a>(prefix: &str, symbol: &'a str) -> Option<&'a str> {
    let rest = symbol.strip_prefix(prefix)?;
    let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_is_read_from_its_symbol() {
        let symbols =
            ["_ZN2at4_ops2mm4callERKNS_6TensorES4_", "_ZN2at4_ops10add_Tensor10redispatchE", "_ZN2at6native2mmE"];
        assert_eq!(symbols.map(|symbol| name_after("_ZN2at4_ops", symbol)), [Some("mm"), Some("add_Tensor"), None]);
    }
}
