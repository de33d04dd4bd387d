//! Which parts of a buffer were touched: a bit for each byte of a small buffer, and for each block of a large one.

const MAX_BITS: u64 = 1 << 20;

/// Which parts of one buffer were accessed.
#[derive(Clone, Debug)]
pub struct Touched {
    bytes: u64,
    shift: u32,
    /// It reaches as far as the last word with a bit set, so a short kernel pays little for a large buffer.
    words: Vec<u64>,
}

impl Touched {
    pub(super) fn new(bytes: u64) -> Self {
        Self { bytes, shift: bytes.div_ceil(MAX_BITS).next_power_of_two().trailing_zeros(), words: Vec::new() }
    }

    /// A block of this size counts as touched if any of its bytes was.
    pub fn block_bytes(&self) -> u64 {
        1 << self.shift
    }

    /// The bytes in blocks that were never touched.
    pub fn untouched_bytes(&self) -> u64 {
        let blocks: u64 = self.words.iter().map(|word| u64::from(word.count_ones())).sum();
        let last = self.bytes.saturating_sub(1) >> self.shift;
        let has_last = self.words.get(last as usize / 64).is_some_and(|word| word >> (last % 64) & 1 == 1);
        // The last block may be a short one.
        if has_last { (last + 1 - blocks) << self.shift } else { self.bytes - (blocks << self.shift) }
    }

    /// Marks the bytes from offset `first` to offset `last`, which lie in the buffer.
    #[inline(always)]
    pub(super) fn mark(&mut self, first: u64, last: u64) {
        let (first, last) = ((first >> self.shift) as usize, (last >> self.shift) as usize);
        let (from_first, to_last) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
        match self.words.get_mut(last / 64) {
            Some(word) if first / 64 == last / 64 => *word |= from_first & to_last,
            _ => self.mark_words(first / 64, last / 64, from_first, to_last),
        }
    }

    /// Marks `bytes` at each offset. Neighbouring lanes often share a block, which is then marked only once,
    /// since each store to one word would wait for the one before it.
    #[inline(always)]
    pub(super) fn mark_each(&mut self, offsets: impl Iterator<Item = u64>, bytes: u64) {
        let (mut marked, shift) = (u64::MAX, self.shift);
        for (first, last) in offsets.map(|offset| (offset, offset + (bytes - 1))) {
            let block = first >> shift;
            match self.words.get_mut(block as usize / 64).filter(|_| block == last >> shift) {
                Some(_) if block == marked => {}
                Some(word) => (*word, marked) = (*word | 1 << (block % 64), block),
                None => self.mark(first, last),
            }
        }
    }

    #[inline(never)]
    fn mark_words(&mut self, first: usize, last: usize, from_first: u64, to_last: u64) {
        if self.words.len() <= last {
            self.words.resize(last + 1, 0);
        }
        match &mut self.words[first..=last] {
            [head, middle @ .., tail] => {
                *head |= from_first;
                middle.fill(u64::MAX);
                *tail |= to_last;
            }
            only => only[0] |= from_first & to_last,
        }
    }

    /// Adds the marks of a buffer of the same size.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.words.resize(self.words.len().max(other.words.len()), 0);
        self.words.iter_mut().zip(&other.words).for_each(|(word, more)| *word |= more);
    }
}
