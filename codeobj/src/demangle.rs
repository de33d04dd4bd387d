//! C++ names as people and other tools spell them.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;

type CxaDemangle = unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

unsafe extern "C" {
    fn free(pointer: *mut c_void);
}

/// The demangled name, or `symbol` itself if it is not a C++ name.
///
/// Scripts match names as `c++filt` and AMD's tools print them, so the system's demangler comes first.
pub fn demangle(symbol: &str) -> String {
    if !symbol.starts_with("_Z") {
        return symbol.into();
    }
    // The system's gives up on symbols of more than about a thousand characters.
    system_demangle(symbol).or_else(|| portable_demangle(symbol)).unwrap_or_else(|| symbol.into())
}

/// A demangled function's name without its return type and parameters: `ns::tile<0>`.
pub fn base_name(name: &str) -> &str {
    let (mut depth, mut end) = (0, None);
    for (at, byte) in name.bytes().enumerate().rev() {
        match byte {
            b')' | b'>' => depth += 1,
            b'(' | b'<' => depth -= 1,
            b' ' if depth == 0 && end.is_some() => return &name[at + 1..end.unwrap_or(name.len())],
            _ => {}
        }
        if byte == b'(' && depth == 0 {
            end.get_or_insert(at);
        }
    }
    &name[..end.unwrap_or(name.len())]
}

fn portable_demangle(symbol: &str) -> Option<String> {
    const DEPTH: u32 = 256;
    let parsed =
        cpp_demangle::Symbol::new_with_options(symbol, &cpp_demangle::ParseOptions::default().recursion_limit(DEPTH));
    parsed.ok()?.demangle_with_options(&cpp_demangle::DemangleOptions::default().recursion_limit(DEPTH)).ok()
}

fn system_demangle(symbol: &str) -> Option<String> {
    static DEMANGLER: OnceLock<Option<(CxaDemangle, libloading::Library)>> = OnceLock::new();
    // SAFETY: libstdc++ may be loaded at any time, the type is the Itanium ABI's, and the library is never closed.
    let (demangler, _) = DEMANGLER
        .get_or_init(|| unsafe {
            let library = libloading::Library::new("libstdc++.so.6").ok()?;
            let demangler = *library.get(c"__cxa_demangle").ok()?;
            Some((demangler, library))
        })
        .as_ref()?;
    let symbol = CString::new(symbol).ok()?;
    // SAFETY: with no buffer given, the result is null or a string from `malloc` that is ours to free.
    unsafe {
        let result = demangler(symbol.as_ptr(), std::ptr::null_mut(), std::ptr::null_mut(), &mut 0);
        let name = (!result.is_null()).then(|| CStr::from_ptr(result).to_string_lossy().into_owned());
        free(result.cast());
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cpp_names_are_demangled() {
        assert_eq!(demangle("_Z4copyPfi"), "copy(float*, int)");
        assert_eq!(portable_demangle("_Z4copyPfi").unwrap(), "copy(float*, int)");
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_Z"), "_Z");
    }

    #[test]
    fn base_names_keep_namespaces_and_template_arguments() {
        assert_eq!(base_name("void ns::tile<float, 2>(float const*, void (*)(int))"), "ns::tile<float, 2>");
        assert_eq!(base_name("(anonymous namespace)::copy(float*)"), "(anonymous namespace)::copy");
        assert_eq!(base_name("add_kernel"), "add_kernel");
    }
}
