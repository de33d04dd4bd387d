//! The virtual memory API: buffers that have no address until the program maps them, anywhere and any number of times.
//!
//! The runtime allocates a buffer from the compute driver, exports it as a dma-buf, and imports that through libdrm
//! once for each GPU that is to reach it. Here every buffer is a range of one sparse file, so that thousands of them
//! cost one descriptor. A dma-buf is a small file that names its buffer.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Mutex, OnceLock};

use omniprobe_softgpu::AddressSpace;
use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::mm::{Advice, MapFlags, ProtFlags};
use rustix::process::Resource;

use super::hidden::Hidden;
use super::quota::Share;
use super::sys::{Imported, PAGE_BYTES};
use crate::{exit, model};

/// Handles start above all addresses, which serve as the handles of ordinary memory.
const FIRST_HANDLE: u64 = 1 << 62;

/// The content of a dma-buf: the process, the inode of its file of buffers, and the buffer's offset and serial number.
type Ticket = [u64; 4];

#[derive(Default)]
pub struct VirtualMemory {
    /// It is made for the first buffer.
    file: OnceLock<File>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By their offset in the file.
    buffers: BTreeMap<u64, Buffer>,
    /// The offset of each handle's buffer. The compute driver's handles and libdrm's imports are both here.
    handles: BTreeMap<u64, u64>,
    handles_made: u64,
    /// The size of each mapping that lets a GPU in, by its address and its import.
    mappings: BTreeMap<(u64, u64), u64>,
    /// The memory behind those, by address, if the host is not to read it.
    hidden: BTreeMap<u64, Hidden>,
}

struct Buffer {
    share: Share,
    /// Tells it from earlier buffers at the same offset.
    serial: u64,
    handle_count: u32,
}

impl State {
    fn new_handle(&mut self, offset: u64) -> u64 {
        self.buffers.entry(offset).and_modify(|buffer| buffer.handle_count += 1);
        self.handles_made += 1;
        self.handles.insert(FIRST_HANDLE + self.handles_made, offset);
        FIRST_HANDLE + self.handles_made
    }

    /// The offset of a handle's buffer, and the buffer.
    fn buffer(&self, handle: u64) -> Result<(u64, &Buffer), c_int> {
        let offset = *self.handles.get(&handle).ok_or(libc::EINVAL)?;
        Ok((offset, &self.buffers[&offset]))
    }
}

impl VirtualMemory {
    /// Whether `handle` is of the kind that this gives out.
    pub fn is_handle(handle: u64) -> bool {
        handle >= FIRST_HANDLE
    }

    /// The file from which the host maps buffers.
    pub fn descriptor(&self) -> Option<c_int> {
        self.file.get().map(File::as_raw_fd)
    }

    fn file(&self) -> Result<&File, c_int> {
        self.file.get().ok_or(libc::EINVAL)
    }

    /// Makes a buffer of the share's size, and gives its handle.
    pub fn allocate(&self, share: Share) -> Result<u64, c_int> {
        let mut state = self.state.lock().unwrap();
        if self.file.get().is_none() {
            let _ = self.file.set(memory_file("omniprobe-gpu-memory")?);
        }
        let end_of = |(offset, buffer): (&u64, &Buffer)| offset + buffer.share.bytes.next_multiple_of(PAGE_BYTES);
        let end = state.buffers.last_key_value().map_or(0, end_of);
        // Gaps are searched only when the file is full, and it doubles when none is large enough.
        let file_bytes = self.file()?.metadata().map_err(|_| libc::ENOMEM)?.len();
        let offset = if end + share.bytes <= file_bytes {
            end
        } else {
            let starts = std::iter::once(0).chain(state.buffers.iter().map(end_of));
            let mut gaps = starts.zip(state.buffers.keys());
            gaps.find(|&(start, &next)| next - start >= share.bytes).map_or(end, |(start, _)| start)
        };
        let needed = offset + share.bytes;
        if needed > file_bytes {
            // Going beyond the limit on the size of files would raise a signal.
            let limit = rustix::process::getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
            if needed > limit {
                return Err(libc::ENOMEM);
            }
            self.file()?.set_len(needed.next_power_of_two().min(limit)).map_err(|_| libc::ENOMEM)?;
        }
        let serial = state.handles_made;
        state.buffers.insert(offset, Buffer { share, serial, handle_count: 0 });
        Ok(state.new_handle(offset))
    }

    /// Gives up a handle. A buffer is freed with its last one.
    pub fn release(&self, handle: u64) -> Result<(), c_int> {
        let mut state = self.state.lock().unwrap();
        let offset = state.handles.remove(&handle).ok_or(libc::EINVAL)?;
        let buffer = state.buffers.get_mut(&offset).ok_or(libc::EINVAL)?;
        buffer.handle_count -= 1;
        if buffer.handle_count == 0 {
            let bytes = buffer.share.bytes;
            state.buffers.remove(&offset);
            let discard = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            rustix::fs::fallocate(self.file()?, discard, offset, bytes).map_err(|error| error.raw_os_error())?;
        }
        Ok(())
    }

    /// Makes a dma-buf, which the caller must close.
    ///
    /// Ordinary memory gets one that cannot be imported, and the import says why. Refusing here would fail an
    /// assertion in ROCr 7.
    pub fn export(&self, handle: u64) -> Result<c_int, c_int> {
        let mut ticket = Ticket::default();
        if Self::is_handle(handle) {
            let state = self.state.lock().unwrap();
            let (offset, buffer) = state.buffer(handle)?;
            let [process, inode] = self.identity()?;
            ticket = [process, inode, offset, buffer.serial];
        }
        let dmabuf = memory_file("omniprobe-dmabuf")?;
        dmabuf.write_all_at(bytemuck::bytes_of(&ticket), 0).map_err(|_| libc::ENOMEM)?;
        Ok(dmabuf.into_raw_fd())
    }

    fn identity(&self) -> Result<[u64; 2], c_int> {
        Ok([std::process::id().into(), self.file()?.metadata().map_err(|_| libc::EINVAL)?.ino()])
    }

    /// The offset of a dma-buf's buffer.
    fn find(&self, state: &State, dmabuf: c_int) -> Result<u64, c_int> {
        if dmabuf < 0 {
            return Err(libc::EBADF);
        }
        let mut ticket = Ticket::default();
        // SAFETY: the caller keeps the descriptor open during its request.
        let dmabuf = unsafe { BorrowedFd::borrow_raw(dmabuf) };
        rustix::io::pread(dmabuf, bytemuck::bytes_of_mut(&mut ticket), 0).map_err(|error| error.raw_os_error())?;
        let [process, inode, offset, serial] = ticket;
        let is_alive = state.buffers.get(&offset).is_some_and(|buffer| buffer.serial == serial);
        if self.identity() != Ok([process, inode]) || !is_alive {
            exit::warn(format_args!(
                "the software GPU cannot import memory from another process, or memory that was released; \
                 share host memory instead, and register it with hipHostRegister"
            ));
            return Err(libc::EINVAL);
        }
        Ok(offset)
    }

    /// The GPU whose memory a dma-buf's buffer is, and its size.
    pub fn describe(&self, dmabuf: c_int) -> Result<(u32, u64), c_int> {
        let state = self.state.lock().unwrap();
        let share = &state.buffers[&self.find(&state, dmabuf)?].share;
        Ok((share.gpu_id, share.bytes))
    }

    /// Makes another handle for a dma-buf's buffer.
    pub fn import(&self, dmabuf: c_int) -> Result<Imported, c_int> {
        let mut state = self.state.lock().unwrap();
        let offset = self.find(&state, dmabuf)?;
        Ok(Imported { bytes: state.buffers[&offset].share.bytes, handle: state.new_handle(offset) })
    }

    /// The page of [`Self::descriptor`] at which a buffer starts.
    pub fn first_page(&self, handle: u64) -> Result<u32, c_int> {
        let (offset, _) = self.state.lock().unwrap().buffer(handle)?;
        u32::try_from(offset / PAGE_BYTES).map_err(|_| libc::EOVERFLOW)
    }

    /// Puts the part of a buffer from `start` on at `address`. Kernels can reach it only if `is_accessible`.
    ///
    /// # Safety
    /// The addresses must be set aside for the buffer until it is unmapped.
    pub unsafe fn map(
        &self,
        space: &AddressSpace,
        handle: u64,
        start: u64,
        address: u64,
        bytes: u64,
        is_accessible: bool,
    ) -> Result<(), c_int> {
        let mut state = self.state.lock().unwrap();
        let (offset, buffer) = state.buffer(handle)?;
        if start.saturating_add(bytes) > buffer.share.bytes {
            return Err(libc::EINVAL);
        }
        if !is_accessible {
            return Ok(());
        }
        if model::hides_memory() {
            if let Entry::Vacant(new) = state.hidden.entry(address) {
                new.insert(Hidden::new(address, bytes, Some((self.file()?.as_fd(), offset + start)))?);
            }
            // SAFETY: the memory lasts until its last mapping is removed.
            unsafe { space.map_hidden(address, bytes) };
        } else {
            let (protection, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::FIXED);
            // SAFETY: the caller's promise. Waves use the host's addresses, so the host has to map the buffer too.
            unsafe {
                rustix::mm::mmap(address as _, bytes as usize, protection, flags, self.file()?, offset + start)
                    .and_then(|mapped| rustix::mm::madvise(mapped, bytes as usize, Advice::LinuxDontFork))
                    .map_err(|error| error.raw_os_error())?;
                space.map(address, bytes);
            }
        }
        state.mappings.insert((address, handle), bytes);
        Ok(())
    }

    /// Shuts kernels out once no GPU has the address mapped. The host's mapping stays, since the host may have been
    /// given access too. The runtime removes it when it frees the addresses.
    pub fn unmap(&self, space: &AddressSpace, handle: u64, address: u64) -> Result<(), c_int> {
        let mut state = self.state.lock().unwrap();
        if let Some(bytes) = state.mappings.remove(&(address, handle))
            && state.mappings.range((address, 0)..=(address, u64::MAX)).next().is_none()
        {
            space.unmap(address, bytes);
            state.hidden.remove(&address);
        }
        Ok(())
    }
}

fn memory_file(name: &str) -> Result<File, c_int> {
    rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC).map(File::from).map_err(|error| error.raw_os_error())
}
