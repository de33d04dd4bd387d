//! `--rehearse`: before a launch is probed, the original runs once to be timed, and what it wrote is put back.
//!
//! That is only safe if all that the kernel can write is device memory which nothing else is using. In any doubt there
//! is no rehearsal. A vendor's module supplies the [`Stage`].

use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard};

use omniprobe_capture::{Allocation, AllocationKind, PAGE_BYTES};
use rustc_hash::FxHashSet;

use super::client::Client;
use super::guard::{PANICKED, lock, shielded};
use super::launch::{Launch, Shape};
use super::reach::{Reach, without_overlaps};

/// The host keeps a copy of all that the kernel can reach.
const MOST_BYTES: u64 = 2 << 30;
/// No one copy is longer than this.
pub const CHUNK_BYTES: usize = 16 << 20;
/// Where Linux puts mappings. Few words that are not pointers fall in it.
const MAPPINGS: Range<u64> = 0x7000_0000_0000..0x8000_0000_0000;
/// Of the unknown words in each block of this size, the runtime is asked about one.
const BLOCK_BYTES: u64 = 2 << 20;

/// An error is a clause for the user.
type Result<T> = std::result::Result<T, String>;

/// A GPU that is idle, and one launch for it. The program can free nothing while this lives.
pub trait Stage {
    /// All the program's. The kernel's own variables are of the kind `Module`.
    fn allocations(&self) -> Vec<Allocation>;
    /// The explicit arguments, each in its place.
    fn arguments(&self) -> &[u8];
    /// Whether the runtime has memory there, such as another process's.
    fn is_mapped(&self, address: u64) -> bool;
    fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<()>;
    fn write(&mut self, start: u64, bytes: &[u8]) -> Result<()>;
    /// Launches the original. After an error, nothing has run.
    fn launch(&mut self) -> Result<()>;
    /// Waits for its end, and gives its nanoseconds.
    fn finish(&mut self) -> Result<u64>;
}

/// The rehearsal could not be undone, and so was the program's launch. This is why that has no probes.
pub struct HasRun(pub String);

/// While a launch holds this, no other thread launches anything.
pub struct Turn {
    client: &'static Client,
    /// The kernels, by id, and the shapes for which a rehearsal has been tried.
    tried: MutexGuard<'static, FxHashSet<(u64, Shape)>>,
}

impl Turn {
    /// `None` without `--rehearse`.
    pub fn take(client: &'static Client) -> Option<Self> {
        static TRIED: LazyLock<Mutex<FxHashSet<(u64, Shape)>>> = LazyLock::new(Mutex::default);
        client.choices().rehearse.then(|| Self { client, tried: lock(&TRIED) })
    }

    /// Gives `launch` its time, if it is the first of its kernel and shape. `set_stage` says why not, if it is unsafe.
    pub fn rehearse<S: Stage>(
        &mut self,
        launch: &mut Launch,
        set_stage: impl FnOnce() -> Result<S>,
    ) -> std::result::Result<(), HasRun> {
        if !self.tried.insert(launch.kernel_and_shape()) {
            return Ok(());
        }
        let begun = set_stage().and_then(|mut stage| {
            let backups = back_up(&mut stage)?;
            stage.launch().map(|()| (stage, backups))
        });
        let (mut stage, backups) = match begun {
            Ok(begun) => begun,
            Err(why) => {
                self.client.notice(format!("{:.300} was not rehearsed, since {why}", launch.name()));
                return Ok(());
            }
        };
        // From here on a panic must not reach the caller, which would launch the kernel again.
        let undone = shielded(|| Ok((stage.finish()?, restore(&mut stage, &backups)?)));
        let (nanoseconds, bytes) = undone
            .unwrap_or_else(|| Err(PANICKED.to_owned()))
            .map_err(|why| HasRun(format!("its rehearsal could not be undone, since {why}; leave out --rehearse")))?;
        if self.client.settings().verbose {
            self.client.notice(format!("{} was rehearsed, and {bytes} bytes were put back", launch.name()));
        }
        launch.provenance.nanoseconds = Some(nanoseconds);
        Ok(())
    }
}

/// An allocation as it was before the kernel.
struct Backup {
    start: u64,
    bytes: Vec<u8>,
}

fn back_up(stage: &mut impl Stage) -> Result<Vec<Backup>> {
    let allocations = without_overlaps(stage.allocations());
    let is_unknown = |word: u64| {
        let last = || allocations[..allocations.partition_point(|it| it.start <= word)].last();
        MAPPINGS.contains(&word) && last().is_none_or(|it| it.range().end < word)
    };
    if words(stage.arguments()).any(is_unknown) {
        return Err("an argument points outside the program's device memory".into());
    }
    let mut reach = Reach::of_arguments(&allocations, stage.arguments());
    let (mut backups, mut total, mut asked) = (Vec::new(), 0, FxHashSet::default());
    while let Some(allocation) = reach.unread.pop() {
        if !matches!(allocation.kind, AllocationKind::Device | AllocationKind::Module) {
            return Err("it can reach memory that the host may be using, such as pinned or managed memory".into());
        }
        total += allocation.bytes;
        if total > MOST_BYTES {
            return Err(format!("it can reach over {} GiB", MOST_BYTES >> 30));
        }
        let (start, mut bytes) = (allocation.start, Vec::new());
        bytes
            .try_reserve_exact(allocation.bytes as usize)
            .map_err(|_| "the host has no room for a copy of its memory")?;
        bytes.resize(allocation.bytes as usize, 0);
        for (start, chunk) in (start..).step_by(CHUNK_BYTES).zip(bytes.chunks_mut(CHUNK_BYTES)) {
            stage.read(start, chunk)?;
        }
        for word in words(&bytes) {
            reach.add(word);
            if is_unknown(word) && asked.insert(word / BLOCK_BYTES) && stage.is_mapped(word) {
                return Err("it can reach memory that the program did not allocate, such as another process's".into());
            }
        }
        backups.push(Backup { start, bytes });
    }
    // Copies go by other ways than kernels, and cannot be waited for. One that is under way would be undone.
    if !changes(stage, &backups)?.is_empty() {
        return Err("something else was writing to its memory".into());
    }
    Ok(backups)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

/// The runs of pages that differ from their backups: where each starts, and what it held.
fn changes<'a>(stage: &mut impl Stage, backups: &'a [Backup]) -> Result<Vec<(u64, &'a [u8])>> {
    let (mut changes, mut now) = (Vec::new(), Vec::new());
    for Backup { start, bytes } in backups {
        for (start, before) in (*start..).step_by(CHUNK_BYTES).zip(bytes.chunks(CHUNK_BYTES)) {
            now.resize(before.len(), 0);
            stage.read(start, &mut now)?;
            let pages = before.chunks(PAGE_BYTES).zip(now.chunks(PAGE_BYTES)).enumerate();
            let changed = Vec::from_iter(pages.filter(|(_, (before, now))| before != now).map(|(page, _)| page));
            for run in changed.chunk_by(|first, second| first + 1 == *second) {
                let (from, to) = (run[0] * PAGE_BYTES, before.len().min((run[0] + run.len()) * PAGE_BYTES));
                changes.push((start + from as u64, &before[from..to]));
            }
        }
    }
    Ok(changes)
}

/// Gives how many bytes it has written. It reads all first, so that a failed read leaves the kernel's results whole.
fn restore(stage: &mut impl Stage, backups: &[Backup]) -> Result<usize> {
    let changes = changes(stage, backups)?;
    for &(start, bytes) in &changes {
        stage.write(start, bytes).map_err(|why| format!("{why}, and the program's results may now be wrong"))?;
    }
    Ok(changes.iter().map(|(_, bytes)| bytes.len()).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: u64 = 0x7f00_0000_0000;
    const ELSEWHERE: u64 = BASE + (1 << 30);

    /// Three allocations of three pages and a bit, four pages apart. The argument points at the first.
    struct Fake {
        memory: Vec<u8>,
        kinds: [AllocationKind; 3],
        arguments: [u8; 8],
        /// Whether each read is followed by somebody else's write.
        is_busy: bool,
        written: Vec<(u64, usize)>,
    }

    impl Fake {
        fn new() -> Self {
            let (memory, kinds) = (vec![7; 12 * PAGE_BYTES], [AllocationKind::Device; 3]);
            Self { memory, kinds, arguments: BASE.to_le_bytes(), is_busy: false, written: Vec::new() }
        }

        fn with_pointer(mut self, pointer: u64) -> Self {
            self.memory[16..24].copy_from_slice(&pointer.to_le_bytes());
            self
        }

        fn refusal(mut self) -> String {
            back_up(&mut self).err().unwrap_or_default()
        }
    }

    impl Stage for Fake {
        fn allocations(&self) -> Vec<Allocation> {
            let starts = (BASE..).step_by(4 * PAGE_BYTES);
            starts.zip(self.kinds).map(|(start, kind)| Allocation::new(start..start + 3 * 4096 + 100, kind)).collect()
        }

        fn arguments(&self) -> &[u8] {
            &self.arguments
        }

        fn is_mapped(&self, address: u64) -> bool {
            address == ELSEWHERE
        }

        fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<()> {
            bytes.copy_from_slice(&self.memory[(start - BASE) as usize..][..bytes.len()]);
            self.memory[0] += u8::from(self.is_busy);
            Ok(())
        }

        fn write(&mut self, start: u64, bytes: &[u8]) -> Result<()> {
            self.memory[(start - BASE) as usize..][..bytes.len()].copy_from_slice(bytes);
            self.written.push((start - BASE, bytes.len()));
            Ok(())
        }

        fn launch(&mut self) -> Result<()> {
            [0, 4096, 3 * 4096 + 99, 6 * 4096].into_iter().for_each(|at| self.memory[at] += 1);
            Ok(())
        }

        fn finish(&mut self) -> Result<u64> {
            Ok(1)
        }
    }

    #[test]
    fn only_changed_pages_are_put_back_and_none_beyond_its_allocation() {
        let mut stage = Fake::new().with_pointer(BASE + 5 * 4096);
        let (before, backups) = (stage.memory.clone(), back_up(&mut stage).unwrap());
        stage.launch().unwrap();
        assert_eq!(restore(&mut stage, &backups), Ok(3 * 4096 + 100));
        assert_eq!(stage.written, [(0, 2 * 4096), (3 * 4096, 100), (6 * 4096, 4096)]);
        assert!(stage.memory == before);
    }

    #[test]
    fn memory_that_others_may_be_using_forbids_a_rehearsal() {
        let kinds = [AllocationKind::Device, AllocationKind::Device, AllocationKind::Host];
        assert_eq!(Fake { kinds, ..Fake::new() }.refusal(), "");
        assert!(Fake { kinds, ..Fake::new() }.with_pointer(BASE + 8 * 4096).refusal().contains("pinned"));
        assert_eq!(Fake::new().with_pointer(ELSEWHERE + 8).refusal(), "");
        assert!(Fake::new().with_pointer(ELSEWHERE).refusal().contains("another process's"));
        assert!(Fake { arguments: (BASE - 8).to_le_bytes(), ..Fake::new() }.refusal().contains("points outside"));
        assert!(Fake { is_busy: true, ..Fake::new() }.refusal().contains("something else"));
    }
}
