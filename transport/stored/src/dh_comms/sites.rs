//! The sites of one kernel, learnt from its messages.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use omniprobe_events::{AccessKind, AccessSite, BlockSite, Location, Site, SiteKind, SiteTable, text};
use rustc_hash::FxHashMap;

use super::message::{ADDRESS, Damage, MAX_SITES};

/// A line or column this large means that there is none.
const NO_LINE: u32 = 0xff_ffff;

/// A file's hash; the line and the column; the message's type and data.
pub(super) type Origin = [u64; 3];

/// The sites of one kernel. All its decoders share this, and add to it.
pub struct Sites {
    files: FxHashMap<u64, String>,
    learnt: Mutex<Learnt>,
}

#[derive(Default)]
struct Learnt {
    ids: FxHashMap<Origin, u32>,
    table: Arc<SiteTable>,
}

impl Sites {
    /// Messages carry only a hash of their file's name. `files` are the names to try, as the line table spells them:
    /// the directory, a slash and the name. Other files are named after their hashes.
    pub fn new(files: impl IntoIterator<Item = String>) -> Arc<Self> {
        let named = files.into_iter().map(|file| (file_hash(&text::to_bytes(&file)), file));
        let unnamed = [0, file_hash(b"<unknown source file>")].map(|hash| (hash, String::new()));
        Arc::new(Self { files: named.chain(unnamed).collect(), learnt: Mutex::default() })
    }

    /// The sites so far. Later tables only add to it.
    pub fn table(&self) -> Arc<SiteTable> {
        self.learnt().table.clone()
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn id(&self, origin: Origin) -> Result<u32, Damage> {
        let mut learnt = self.learnt();
        match (learnt.ids.get(&origin).copied(), learnt.ids.len()) {
            (Some(id), _) => Ok(id),
            (None, MAX_SITES) => Err(Damage::TooManySites),
            (None, id) => {
                learnt.ids.insert(origin, id as u32);
                Arc::make_mut(&mut learnt.table).sites.push(self.site(origin));
                Ok(id as u32)
            }
        }
    }

    fn site(&self, [hash, place, tag]: Origin) -> Site {
        let file = self.files.get(&hash).cloned().unwrap_or_else(|| format!("<file {hash:#018x}>"));
        let [line, column] =
            [place as u32, (place >> 32) as u32].map(|number| if number < NO_LINE { number } else { 0 });
        let data = (tag >> 32) as u32;
        let kind = if tag as u32 == ADDRESS {
            let kinds = [AccessKind::Unspecified, AccessKind::Read, AccessKind::Write, AccessKind::ReadWrite];
            SiteKind::Access(AccessSite {
                kind: kinds[data as usize & 3],
                bytes: data >> 6 & 0xffff,
                ..AccessSite::default()
            })
        } else {
            SiteKind::Block(BlockSite { index: data, end_line: line, ..BlockSite::default() })
        };
        Site { location: Location { file, line, column, ..Location::default() }, inlined_at: Vec::new(), kind }
    }
}

/// libstdc++'s hash of a string, which is MurmurHash64A with a fixed seed.
pub fn file_hash(name: &[u8]) -> u64 {
    const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |value: u64| value ^ value >> 47;
    let (words, tail) = name.as_chunks();
    let mut hash = 0xc70f_6907 ^ (name.len() as u64).wrapping_mul(MULTIPLIER);
    for &word in words {
        let mixed = fold(u64::from_le_bytes(word).wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
        hash = (hash ^ mixed).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        hash = (hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))).wrapping_mul(MULTIPLIER);
    }
    fold(fold(hash).wrapping_mul(MULTIPLIER))
}
