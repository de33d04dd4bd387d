//! Finds the user's own line among the native calls that led to a launch.

use std::ops::Range;

use omniprobe_codeobj::{CodeObject, LineTable, base_name, demangle};
use omniprobe_transport::{Location, ReturnAddress, SourceFile, text};
use rustc_hash::FxHashMap;

/// How the names begin of the functions that a toolkit links into the program, or that its headers define.
const NOT_THE_USERS: [&str; 11] = [
    "cudaLaunch",
    "cudaGraph",
    "libcudart_static",
    "hipLaunch",
    "hipExtLaunch",
    "cub::",
    "thrust::",
    "cutlass::",
    "rocprim::",
    "hipcub::",
    "std::",
];
/// A larger file is not read.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Callers(FxHashMap<String, Option<HostCode>>);

/// An executable or a library.
struct HostCode {
    lines: Option<LineTable<'static>>,
    /// By address.
    functions: Vec<(Range<u64>, String)>,
}

impl HostCode {
    fn read(file: &str) -> Option<Self> {
        let path = SourceFile::path(file).filter(|path| path.metadata().is_ok_and(|it| it.len() <= MOST_BYTES))?;
        let bytes = std::fs::read(path).ok()?;
        let object = CodeObject::parse(&bytes).ok()?;
        let functions = object.functions().into_iter();
        let functions = functions.map(|it| (it.address..it.address.saturating_add(it.size), text::from_bytes(it.name)));
        Some(Self { lines: LineTable::read(&object).ok().map(LineTable::into_owned), functions: functions.collect() })
    }

    /// The call before a return address, and those through which it was inlined. Without lines, only its function.
    fn places(&self, address: u64) -> Vec<Location> {
        let call = address.saturating_sub(1);
        let frames = self.lines.iter().flat_map(|lines| lines.frames(call));
        let mut places: Vec<_> =
            frames.map(|it| Location { file: it.file, line: it.line, column: 0, function: it.function }).collect();
        let begun = self.functions.partition_point(|(code, _)| code.start <= call);
        if let Some((_, symbol)) = self.functions[..begun].last().filter(|(code, _)| code.contains(&call)) {
            places.resize(places.len().max(1), Location::default());
            places.last_mut().expect("there is one").function = demangle(symbol);
        }
        places
    }
}

impl Callers {
    /// `calls` run from the innermost outwards, and have launched the kernel of this demangled name.
    pub fn find(&mut self, calls: &[ReturnAddress], kernel: &str) -> Option<Location> {
        calls.iter().find_map(|call| {
            let code = self.0.entry(call.file.clone()).or_insert_with(|| HostCode::read(&call.file));
            code.as_ref()?.places(call.address).into_iter().find(|place| is_users(&place.function, kernel))
        })
    }
}

/// A compiler makes a function with the kernel's own name, and others whose names are reserved for it.
fn is_users(function: &str, kernel: &str) -> bool {
    let name = base_name(function);
    let is_generated = name == base_name(kernel) || name.starts_with("__") || name.contains("__device_stub_");
    !(name.is_empty() || name == "_start" || is_generated || NOT_THE_USERS.iter().any(|start| name.starts_with(start)))
}
