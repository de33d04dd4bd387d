//! Finds a kernel's name in memory, so that a fault can be placed with no help from the runtime.

use omniprobe_isa::AddressSpace;

const PAGE_BYTES: u64 = 4096;
const LONGEST_NAME: usize = 1 << 16;

/// A loaded code object. It keeps its ELF header and dynamic symbols, but not its sections.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    space: &'a AddressSpace,
    base: u64,
}

impl<'a> Image<'a> {
    pub fn around(space: &'a AddressSpace, address: u64) -> Option<Self> {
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

    pub fn symbol_at(self, address: u64) -> Option<String> {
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
