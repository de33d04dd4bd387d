//! A sparse array of counters, stored in small dense tiles so that neighbours cost no hashing.

use rustc_hash::FxHashMap;

const TILE: usize = 32;
const RECENT: usize = 64;

/// A plane, and the number of a tile within it.
pub(super) type Key = (u64, u64);

#[derive(Clone, Debug)]
pub(super) struct Tiles<T> {
    tiles: Vec<(Key, [T; TILE])>,
    index: FxHashMap<Key, u32>,
    /// Guesses at a tile's index, by the low bits of its number.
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
        let slot = (key.1 ^ key.1 >> 6 ^ key.1 >> 12) as usize % RECENT;
        let mut index = self.recent[slot] as usize;
        if self.tiles.get(index).is_none_or(|tile| tile.0 != key) {
            index = self.find(key, slot);
        }
        &mut self.tiles[index].1[place as usize % TILE]
    }

    #[inline(never)]
    fn find(&mut self, key: Key, slot: usize) -> usize {
        self.recent[slot] = *self.index.entry(key).or_insert_with(|| {
            self.tiles.push((key, [T::default(); TILE]));
            self.tiles.len() as u32 - 1
        });
        self.recent[slot] as usize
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
