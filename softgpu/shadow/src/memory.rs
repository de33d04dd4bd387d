//! The private copy of the program's memory. It lies at the program's own addresses, so that pointers in it are right.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{anyhow, bail, ensure};
use omniprobe_softgpu::AddressSpace;
use omniprobe_transport::shadow::{Answer, CHUNK_BYTES, Chunk, Link};
use rustix::mm::{MapFlags, ProtFlags};

pub const PAGE_BYTES: usize = 4096;
/// Linux allows a process 65,530 mappings, and each chunk may need one.
const MOST_FETCHED_BYTES: u64 = 2 << 30;
/// For tests of the check: `OLD=NEW`, in hexadecimal, has the interpreter read one dword in the place of another.
const MISREAD: &str = "OMNIPROBE_SHADOW_MISREAD";

pub struct Memory {
    link: Mutex<Link>,
    /// The addresses of the pages that have been fetched.
    pages: Mutex<BTreeSet<u64>>,
    /// Why a page could not be had. The wave that wanted it knows only that it is missing.
    failure: OnceLock<String>,
    misread: Option<[u32; 2]>,
}

impl Memory {
    pub fn new(socket: UnixStream) -> Self {
        let dword = |text: &str| u32::from_str_radix(text, 16).ok();
        let pair = |text: String| text.split_once('=').and_then(|(old, new)| Some([dword(old)?, dword(new)?]));
        let misread = std::env::var(MISREAD).ok().and_then(pair);
        Self { link: Link::new(socket).into(), pages: Mutex::default(), failure: OnceLock::new(), misread }
    }

    pub fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An address space whose pages are fetched when a wave first touches them.
    pub fn address_space(self: &Arc<Self>) -> Arc<AddressSpace> {
        let (space, memory) = (AddressSpace::default(), self.clone());
        let admit = move |page| memory.bring(page).map_err(|why| memory.failure.set(format!("{why:#}"))).is_ok();
        // SAFETY: a page is admitted only once it has been mapped, and it stays so for as long as the process lasts.
        unsafe { space.map_on_demand(admit) };
        space.into()
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Whether it is time to start no more workgroups.
    pub fn is_filling(&self) -> bool {
        (self.pages().len() * PAGE_BYTES) as u64 > MOST_FETCHED_BYTES / 2
    }

    /// The program's memory as it is now, from the start of a page at or before `address`.
    pub fn fetch(&self, address: u64) -> anyhow::Result<(u64, Vec<u8>)> {
        let mut link = self.link();
        link.send(&Answer::Fetch(address), &[], None)?;
        let Range { start, end } = link.receive::<Chunk>()?.map_err(|why| anyhow!(why))?;
        let is_paged = [start, end].iter().all(|it| it.is_multiple_of(PAGE_BYTES as u64));
        ensure!(is_paged && (start..end).contains(&address) && end - start <= CHUNK_BYTES, "the wrong memory came");
        Ok((start, link.receive_bytes((end - start) as usize)?.into()))
    }

    /// A page as the shadow has left it, if it has been fetched. No wave may be running.
    pub fn page(&self, address: u64) -> Option<[u8; PAGE_BYTES]> {
        // SAFETY: pages that have been fetched stay mapped.
        self.pages().contains(&address).then(|| unsafe { (address as *const [u8; PAGE_BYTES]).read() })
    }

    fn pages(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lock keeps a second wave from a page that has not been filled yet.
    fn bring(&self, page: u64) -> anyhow::Result<()> {
        let mut pages = self.pages();
        if pages.contains(&page) {
            return Ok(());
        }
        let gigabytes = MOST_FETCHED_BYTES >> 30;
        ensure!(((pages.len() * PAGE_BYTES) as u64) < MOST_FETCHED_BYTES, "its workgroups touch over {gigabytes} GiB");
        let (mut start, mut bytes) = self.fetch(page)?;
        // Allocations can overlap, and a page that waves have written to must not be fetched again.
        if pages.range(start..start + bytes.len() as u64).next().is_some() {
            (start, bytes) = (page, bytes[(page - start) as usize..][..PAGE_BYTES].into());
        }
        if let Some([old, new]) = self.misread.map(|pair| pair.map(u32::to_le_bytes)) {
            bytes.as_chunks_mut().0.iter_mut().filter(|dword| **dword == old).for_each(|dword| *dword = new);
        }
        place(Some(start), &bytes)?;
        pages.extend((start..start + bytes.len() as u64).step_by(PAGE_BYTES));
        Ok(())
    }
}

/// Maps a copy of `bytes` at `address`, or anywhere, and gives its address.
pub fn place(address: Option<u64>, bytes: &[u8]) -> anyhow::Result<u64> {
    let flags = MapFlags::PRIVATE | address.map_or(MapFlags::empty(), |_| MapFlags::FIXED_NOREPLACE);
    let (wish, protection) = (address.unwrap_or(0), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: no mapping is replaced.
    match unsafe { rustix::mm::mmap_anonymous(wish as _, bytes.len(), protection, flags) } {
        Ok(start) if address.is_none_or(|address| address == start as u64) => {
            // SAFETY: the mapping is new, and as long as the bytes.
            unsafe { start.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            Ok(start as u64)
        }
        Ok(_) | Err(rustix::io::Errno::EXIST) => bail!("the interpreter has memory of its own at {wish:#x}; try again"),
        Err(error) => bail!("the interpreter has no room for a copy of its memory ({error})"),
    }
}
