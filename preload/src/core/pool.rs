//! Small blocks of memory that a GPU can reach, cut from large slabs.
//!
//! The runtimes' allocators are slow, and freeing waits for all kernels, so slabs last as long as their pool.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::guard::lock;

const SMALLEST_BLOCK: usize = 128;

/// `S` keeps one slab alive. Sizes are rounded up to powers of two.
pub struct Pool<S> {
    slab_bytes: usize,
    state: Mutex<State<S>>,
}

struct State<S> {
    free: FxHashMap<usize, Vec<Piece<S>>>,
    /// What is left of the newest slab.
    rest: Option<Piece<S>>,
}

#[derive(Clone)]
struct Piece<S> {
    slab: S,
    slab_address: u64,
    place: Range<usize>,
}

/// It goes back to its pool, as it is, when it is dropped.
pub struct Block<S: Clone> {
    pool: Arc<Pool<S>>,
    piece: Piece<S>,
}

impl<S: Clone> Pool<S> {
    pub fn new(slab_bytes: usize) -> Arc<Self> {
        Arc::new(Self { slab_bytes, state: Mutex::new(State { free: FxHashMap::default(), rest: None }) })
    }

    /// `new_slab` allocates so many bytes, and gives their address on the device too.
    pub fn take(
        self: &Arc<Self>,
        bytes: usize,
        new_slab: impl FnOnce(usize) -> Result<(u64, S), String>,
    ) -> Result<Block<S>, String> {
        let bytes = bytes.next_power_of_two().max(SMALLEST_BLOCK);
        let mut state = lock(&self.state);
        if let Some(piece) = state.free.get_mut(&bytes).and_then(Vec::pop) {
            return Ok(Block { pool: self.clone(), piece });
        }
        let rest = match state.rest.take().filter(|rest| rest.place.len() >= bytes) {
            Some(rest) => rest,
            None => {
                let slab_bytes = self.slab_bytes.max(bytes);
                let (slab_address, slab) = new_slab(slab_bytes)?;
                Piece { slab, slab_address, place: 0..slab_bytes }
            }
        };
        let end = rest.place.start + bytes;
        state.rest = Some(Piece { place: end..rest.place.end, ..rest.clone() });
        Ok(Block { pool: self.clone(), piece: Piece { place: rest.place.start..end, ..rest } })
    }
}

impl<S: Clone> Block<S> {
    /// The device's address.
    pub fn address(&self) -> u64 {
        self.piece.slab_address + self.piece.place.start as u64
    }

    pub fn slab(&self) -> &S {
        &self.piece.slab
    }

    /// Its bytes within the slab.
    pub fn place(&self) -> Range<usize> {
        self.piece.place.clone()
    }
}

impl<S: Clone> Drop for Block<S> {
    fn drop(&mut self) {
        lock(&self.pool.state).free.entry(self.piece.place.len()).or_default().push(self.piece.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_never_overlap_and_dropped_ones_are_used_again() {
        let (pool, mut slabs) = (Pool::new(1024), Vec::new());
        let mut take = |bytes| {
            let new_slab = |bytes| {
                slabs.push(bytes);
                Ok((slabs.len() as u64 * 0x10000, ()))
            };
            pool.take(bytes, new_slab).unwrap()
        };
        let blocks = [1, 300, 512, 5000].map(&mut take);
        assert_eq!(blocks.each_ref().map(Block::address), [0x10000, 0x10080, 0x20000, 0x30000]);
        drop(blocks);
        assert_eq!([take(8192).address(), take(100).address()], [0x30000, 0x10000]);
        assert_eq!(slabs, [1024, 1024, 8192]);
    }
}
