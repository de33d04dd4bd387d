//! A sparse array of counters, stored in small dense tiles so that neighbours cost no hashing.

use rustc_hash::FxHashMap;

const TILE: usize = 32;
const RECENT: usize = 64;
/// Multiplying by it spreads neighbouring numbers evenly over the high bits.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// A plane, and the number of a tile within it.
pub(crate) type Key = (u64, u64);

#[derive(Clone, Debug)]
pub(crate) struct Tiles<T> {
    tiles: Vec<(Key, [T; TILE])>,
    index: FxHashMap<Key, u32>,
    /// Guesses at a tile's index, by a hash of its number.
    recent: [u32; RECENT],
}

impl<T> Default for Tiles<T> {
    fn default() -> Self {
        Self { tiles: Vec::new(), index: FxHashMap::default(), recent: [0; RECENT] }
    }
}

impl<T: Copy + Default + PartialEq> Tiles<T> {
    #[inline(always)]
    pub fn at(&mut self, plane: u64, place: u64) -> &mut T {
        let key = (plane, place / TILE as u64);
        // Arrays often lie a large power of two apart, so the high bits take part.
        let slot = (key.1.wrapping_mul(GOLDEN_RATIO) >> (64 - RECENT.ilog2())) as usize;
        let guess = self.recent[slot] as usize;
        let is_right = self.tiles.get(guess).is_some_and(|tile| tile.0 == key);
        let tile = if is_right { &mut self.tiles[guess].1 } else { self.find(key, slot) };
        &mut tile[place as usize % TILE]
    }

    #[cold]
    #[inline(never)]
    fn find(&mut self, key: Key, slot: usize) -> &mut [T; TILE] {
        self.recent[slot] = *self.index.entry(key).or_insert_with(|| {
            self.tiles.push((key, [T::default(); TILE]));
            self.tiles.len() as u32 - 1
        });
        &mut self.tiles[self.recent[slot] as usize].1
    }

    /// The tiles, in the order in which they were made.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = Key> + DoubleEndedIterator {
        self.tiles.iter().map(|tile| tile.0)
    }

    /// The plane, place and value of each counter that is not zero.
    pub fn cells(&self) -> impl Iterator<Item = (u64, u64, T)> {
        self.tiles.iter().flat_map(|&((plane, tile), ref values)| {
            let cells = (0..).zip(values).filter(|(_, value)| **value != T::default());
            cells.map(move |(offset, &value)| (plane, tile * TILE as u64 + offset, value))
        })
    }
}
