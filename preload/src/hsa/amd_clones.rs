//! Clones that AMD's own plugins made. They take AMD's descriptor and write to sub-buffers, not to rings.

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Weak};

use omniprobe_codeobj::{CodeObject, LineTable};
use omniprobe_transport::control::{Message, Route};
use omniprobe_transport::ring::Geometry;
use omniprobe_transport::{Liveness, SubBuffers, text};

use super::api::Result;
use super::device::Device;
use super::memory::{self, DeviceBuffer};
use super::object::AMD_CLONE_PREFIX;
use super::session::Session;
use crate::core::client::{Released, Waits};

const GEOMETRY: Geometry = Geometry { count: 64, bytes: 256 << 10 };
/// AMD's messages have 16 bits for each workgroup index.
pub const MOST_WORKGROUPS: u32 = 1 << 16;

pub fn symbol(original: &[u8]) -> Vec<u8> {
    [AMD_CLONE_PREFIX, original, b"Pv"].concat()
}

/// The names that the file hashes in this code object's messages may stand for.
pub fn file_names(code_object: &[u8]) -> Vec<String> {
    let spellings = CodeObject::parse(code_object).and_then(|object| LineTable::read(&object)?.file_spellings());
    spellings.unwrap_or_default().iter().map(|name| text::from_bytes(name)).collect()
}

/// One queue's sub-buffers. The queue's holds keep its dispatches apart in them.
pub struct SubBufferChannel {
    id: u32,
    // Before the memory, so that it is dropped first.
    _pin: memory::Pinned,
    buffers: Arc<SubBuffers>,
    pub descriptor: [u64; 7],
    last_tag: AtomicU16,
    _locks: DeviceBuffer,
}

impl SubBufferChannel {
    pub fn open(session: &'static Session, device: &Device) -> Result<Self> {
        let (id, geometry) = (session.client.next_channel_id(), session.client.geometry(GEOMETRY));
        let buffers = Arc::new(
            SubBuffers::create(geometry).map_err(|error| format!("the sub-buffers could not be made: {error}"))?,
        );
        let locks = DeviceBuffer::new(&session.api, device.agent, &device.traits, buffers.count())?;
        let pin = memory::Pinned::new(&session.api, device.agent, buffers.memory())?;
        session.client.watch_over(Arc::downgrade(&buffers) as Weak<dyn Waits>);
        session.client.send_with(&[Message::SubBuffers { id, geometry }], Some(buffers.memory().as_fd()));
        let descriptor = buffers.descriptor(pin.address(), locks.address());
        Ok(Self { id, buffers, descriptor, last_tag: AtomicU16::new(0), _locks: locks, _pin: pin })
    }

    pub fn claim(&self) -> Route {
        Route { channel: self.id, tag: self.last_tag.fetch_add(1, Ordering::Relaxed).wrapping_add(1) }
    }

    /// Whether the daemon has read all of that dispatch.
    pub fn is_drained(&self, route: Route) -> bool {
        self.buffers.is_finished(route.tag)
    }
}

impl Waits for SubBuffers {
    fn liveness(&self) -> Liveness<'_> {
        self.liveness()
    }

    /// These waves know no abort word, so the program empties the sub-buffers itself.
    fn release(&self) -> Released {
        (0..self.count()).filter(|&index| self.is_flagged(index)).for_each(|index| self.discard(index));
        Released::ForNow
    }
}
