//! Stops the run when the GPU cannot go on, and says where.

use omniprobe_isa::{AddressSpace, Fault};

use super::dispatch::Dispatch;
use crate::driver::Driver;
use crate::exit::{self, FAULT};

const PAGE_BYTES: u64 = 4096;
const LONGEST_NAME: usize = 1 << 16;

pub fn bad_packet(reason: std::fmt::Arguments) -> ! {
    exit::stop(FAULT, format_args!("the software GPU stopped at a bad packet: {reason}"))
}

pub fn in_kernel(driver: &Driver, dispatch: &Dispatch, [x, y, z]: [u32; 3], fault: &Fault) -> ! {
    let image = Image::around(&driver.memory.space, dispatch.kernel_object);
    let symbol = image.and_then(|image| image.symbol_at(dispatch.kernel_object));
    let kernel = symbol.map_or("one of the runtime's built-in kernels".into(), |symbol| {
        let name = omniprobe_codeobj::demangle(symbol.strip_suffix(".kd").unwrap_or(&symbol));
        format!("kernel {}", name.replace(char::is_control, "?"))
    });
    // A called function may lie before the kernel.
    let sign = if fault.pc < dispatch.code_start { "-" } else { "" };
    let offset = fault.pc.abs_diff(dispatch.code_start);
    let instruction = fault.mnemonic.map(|mnemonic| format!(" ({mnemonic})")).unwrap_or_default();
    let place = format_args!("{kernel} at offset {sign}{offset:#x}{instruction}, in workgroup ({x}, {y}, {z})");
    exit::stop(FAULT, format_args!("the software GPU stopped in {place}: {}", fault.cause))
}

/// A loaded code object. It keeps its ELF header and dynamic symbols, but not its sections.
#[derive(Clone, Copy)]
struct Image<'a> {
    space: &'a AddressSpace,
    base: u64,
}

impl<'a> Image<'a> {
    fn around(space: &'a AddressSpace, address: u64) -> Option<Self> {
        let pages = (0..=address / PAGE_BYTES).rev().map(|page| page * PAGE_BYTES);
        let mut starts = pages.map_while(|base| Some((base, space.read(base)?)));
        starts.find(|(_, magic)| magic == b"\x7fELF").map(|(base, _)| Self { space, base })
    }

    fn word(self, offset: u64) -> Option<u64> {
        self.space.read(self.base.checked_add(offset)?).map(u64::from_le_bytes)
    }

    fn dynamic_entry(self, tag: u64) -> Option<u64> {
        const PROGRAM_HEADER_BYTES: u64 = 56;
        let (first, count) = (self.word(32)? as u32, self.word(56)? as u16);
        let mut headers = (0..count.into()).map(|index: u64| u64::from(first) + index * PROGRAM_HEADER_BYTES);
        let header = headers.find(|&header| self.word(header).is_some_and(|kind| kind as u32 == libc::PT_DYNAMIC))?;
        let entries = (self.word(header + 16)?..).step_by(16);
        let mut tags = entries.map_while(|entry| Some((entry, self.word(entry).filter(|&tag| tag != 0)?)));
        self.word(tags.find(|entry| entry.1 == tag)?.0 + 8)
    }

    fn symbol_at(self, address: u64) -> Option<String> {
        const STRINGS: u64 = 5;
        const SYMBOLS: u64 = 6;
        const SYMBOL_BYTES: usize = 24;
        // Linkers put the strings after the symbols.
        let strings = self.dynamic_entry(STRINGS)?;
        let symbols = (self.dynamic_entry(SYMBOLS)?..strings).step_by(SYMBOL_BYTES);
        let mut values = symbols.map_while(|symbol| Some((symbol, self.word(symbol.checked_add(8)?)?)));
        let (symbol, _) = values.find(|&(_, value)| value == address - self.base)?;
        let start = strings.checked_add(u64::from(self.word(symbol)? as u32))?;
        let name = (start..).map_while(|at| self.word(at).map(|bytes| bytes as u8).filter(|&byte| byte != 0));
        Some(String::from_utf8_lossy(&name.take(LONGEST_NAME).collect::<Vec<_>>()).into())
    }
}
