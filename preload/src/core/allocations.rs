//! Tells the daemon which memory the program has, so that reports can name buffers.

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::sync::{Mutex, MutexGuard};

use omniprobe_capture::AllocationKind;
use omniprobe_transport::Allocation;
use omniprobe_transport::control::Message;

use super::client::Client;
use super::guard::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind<'a> {
    Device,
    /// Host memory that a GPU can reach. The same range may be pinned several times.
    Pinned,
    Managed,
    /// A variable in a kernel's module, with its name.
    Variable(&'a str),
    /// What the runtime or this library keeps for kernels to use, with a name for it.
    Runtime(&'a str),
}

/// Memory that the program has just been given.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// The address with which the program releases it.
    pub key: u64,
    /// The address by which kernels know it. It differs from `key` only for some pinned memory.
    pub start: u64,
    pub bytes: u64,
    pub kind: Kind<'a>,
    /// What takes the memory with it when it goes, such as a CUDA context; or 0.
    pub owner: u64,
}

impl<'a> Memory<'a> {
    pub fn new(start: u64, bytes: u64, kind: Kind<'a>) -> Self {
        Self { key: start, start, bytes, kind, owner: 0 }
    }
}

/// By [`Memory::key`].
pub type Entries = BTreeMap<u64, Entry>;

/// An allocation that `is_wanted`, and what to add to its addresses for the host's, which differ for some pinned memory.
/// The last whose key is at most `near` is tried first.
pub fn find(
    entries: &Entries,
    near: u64,
    is_wanted: impl Fn(&omniprobe_capture::Allocation) -> bool,
) -> Option<(omniprobe_capture::Allocation, u64)> {
    let nearest = entries.range(..=near).next_back().into_iter();
    let (key, entry) = nearest.chain(entries).find(|(_, entry)| is_wanted(&entry.allocation))?;
    Some((entry.allocation, key.wrapping_sub(entry.allocation.start)))
}

pub struct Entry {
    pub allocation: omniprobe_capture::Allocation,
    owner: u64,
    /// How many releases it takes to end it.
    holds: u32,
}

pub struct Allocations {
    client: &'static Client,
    /// Messages are sent under this lock, so that they keep the order of the changes.
    entries: Mutex<Entries>,
}

impl Allocations {
    pub fn new(client: &'static Client) -> Self {
        Self { client, entries: Mutex::default() }
    }

    /// Only device memory is always new. Any other range inside a known allocation is a part of that one: HIP, for
    /// example, pins parts of the program's buffers for its copies.
    pub fn add(&self, Memory { key, start, bytes, kind, owner }: Memory) {
        let mut entries = lock(&self.entries);
        if kind != Kind::Device
            && let Some((&earlier, entry)) = entries.range_mut(..=key).next_back()
            && key.saturating_add(bytes) <= earlier.saturating_add(entry.allocation.bytes)
        {
            if kind == Kind::Pinned && earlier == key {
                entry.holds += 1;
            }
            return;
        }
        let (label, stored_kind) = match kind {
            Kind::Device => (None, AllocationKind::Device),
            Kind::Pinned => (Some("pinned host memory".into()), AllocationKind::Host),
            Kind::Managed => (Some("managed memory".into()), AllocationKind::Managed),
            Kind::Variable(name) => (Some(name.into()), AllocationKind::Device),
            Kind::Runtime(name) => (Some(name.into()), AllocationKind::Runtime),
        };
        // When the runtime needs more varies from run to run, and must not change the numbers of the program's buffers.
        let number = if matches!(kind, Kind::Runtime(_)) { 0 } else { self.client.next_allocation_number() };
        let mut allocation = omniprobe_capture::Allocation::new(start..start.saturating_add(bytes), stored_kind);
        allocation.number = number;
        if let Some(replaced) = entries.insert(key, Entry { allocation, owner, holds: 1 }) {
            self.client.send(&Message::Freed { start: replaced.allocation.start });
        }
        self.client.send(&Message::Allocated(Allocation { start, bytes, number, label }));
    }

    /// The allocations as they are. The program can release none of them until the guard is dropped.
    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        lock(&self.entries)
    }

    /// Takes one hold off each allocation whose key is in `keys`. Call it before the runtime releases them, since
    /// another thread may be given their addresses at once.
    pub fn release(&self, keys: impl RangeBounds<u64>) {
        self.remove(keys, |entry| {
            entry.holds -= 1;
            entry.holds == 0
        });
    }

    /// Ends all the allocations of `owner`.
    pub fn remove_owner(&self, owner: u64) {
        self.remove(.., |entry| entry.owner == owner);
    }

    fn remove(&self, keys: impl RangeBounds<u64>, mut is_gone: impl FnMut(&mut Entry) -> bool) {
        let mut entries = lock(&self.entries);
        let gone = entries.extract_if(keys, |_, entry| is_gone(entry));
        let messages: Vec<_> = gone.map(|(_, entry)| Message::Freed { start: entry.allocation.start }).collect();
        self.client.send_with(&messages, None);
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_transport::control::Settings;

    use super::super::testing::Daemon;
    use super::*;

    fn start() -> (Daemon, Allocations) {
        let daemon = Daemon::new(Settings::default());
        let allocations = Allocations::new(daemon.client);
        (daemon, allocations)
    }

    #[test]
    fn memory_that_is_pinned_twice_lasts_until_its_second_release() {
        let (mut daemon, allocations) = start();
        for (key, bytes) in [(4096, 4096), (4096, 64), (5000, 64)] {
            allocations.add(Memory { start: key + 1_000_000, ..Memory::new(key, bytes, Kind::Pinned) });
        }
        allocations.release(5000..=5000);
        allocations.release(4096..=4096);
        assert_eq!(daemon.kinds(), ["Allocated"]);
        allocations.release(4096..=4096);
        assert_eq!(daemon.messages(), [Message::Freed { start: 1_004_096 }]);
    }

    #[test]
    fn new_device_memory_replaces_an_allocation_whose_end_was_not_seen() {
        let (mut daemon, allocations) = start();
        allocations.add(Memory::new(4096, 4096, Kind::Managed));
        allocations.add(Memory::new(4096, 64, Kind::Device));
        assert_eq!(daemon.kinds(), ["Allocated", "Freed", "Allocated"]);
    }

    #[test]
    fn an_owner_takes_only_its_own_memory_with_it() {
        let (mut daemon, allocations) = start();
        for (start, owner) in [(100, 1), (200, 2), (300, 1)] {
            allocations.add(Memory { owner, ..Memory::new(start, 8, Kind::Device) });
        }
        daemon.messages();
        allocations.remove_owner(1);
        assert_eq!(daemon.messages(), [Message::Freed { start: 100 }, Message::Freed { start: 300 }]);
    }
}
