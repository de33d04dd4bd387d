//! What this library keeps for each GPU.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_arch::Architecture;
use omniprobe_transport::ring::Tickets;
use omniprobe_transport::{Descriptor, Gpu};

use super::api::{Api, Result};
use super::finish;
use super::memory::{ArgumentPool, DeviceBuffer, Pinned};
use super::observe::SoftwareGpu;
use super::session::Session;
use super::sys::{self, Handle};
use super::traits::Traits;
use crate::core::channel::{Channel, Traffic};
use crate::core::guard::lock;
use crate::core::pool::Pool;

const ARGUMENT_SLAB_BYTES: usize = 256 << 10;

pub struct Device {
    pub agent: Handle,
    pub gpu: Gpu,
    pub architecture: Option<&'static Architecture>,
    pub traits: Traits,
    pub arguments: ArgumentPool,
    finish_kernel: OnceLock<Result<u64>>,
    rings: OnceLock<Result<Rings>>,
}

pub struct Rings {
    // Before the memory, so that it is dropped first.
    _pin: Pinned,
    pub channel: Channel,
    /// The fields that all dispatches share.
    pub descriptor: Descriptor,
    tickets: DeviceBuffer,
}

#[derive(Default)]
pub struct Devices(Mutex<Vec<Arc<Device>>>);

impl Devices {
    /// `None` if `agent` is not a GPU.
    pub fn get(&self, api: &Api, agent: Handle) -> Option<Arc<Device>> {
        let mut devices = lock(&self.0);
        if devices.is_empty() {
            let agents = (0..).zip(api.agents(sys::DEVICE_TYPE_GPU));
            devices.extend(agents.map(|(index, agent)| Arc::new(Device::new(api, index, agent))));
        }
        devices.iter().find(|device| device.agent == agent).cloned()
    }

    pub fn forget_all(&self) {
        lock(&self.0).clear();
    }
}

impl Device {
    fn new(api: &Api, index: u32, agent: Handle) -> Self {
        let traits = match SoftwareGpu::find() {
            Some(_) => Traits::of_software_gpu(api, agent),
            None => Traits::of_card(api, agent),
        };
        let gpu =
            Gpu { architecture: api.agent_name(agent), index, wave_size: api.wave_size(agent), clock: traits.clock };
        Self {
            agent,
            architecture: Architecture::find(&gpu.architecture),
            gpu,
            traits,
            arguments: Pool::new(ARGUMENT_SLAB_BYTES),
            finish_kernel: OnceLock::new(),
            rings: OnceLock::new(),
        }
    }

    /// The kernel object of the finish kernel, which is loaded on first use.
    pub fn finish_kernel(&self, api: &Api) -> Result<u64> {
        self.finish_kernel.get_or_init(|| finish::load(api, self.agent, &self.gpu.architecture)).clone()
    }

    /// Made on first use.
    pub fn rings(&self, session: &'static Session) -> Result<&Rings> {
        let open = || {
            let channel = session.client.open_channel(session.client.geometry(self.traits.rings), Traffic::Any);
            let channel = channel.map_err(|error| format!("the rings could not be made: {error}"))?;
            let rings = channel.rings();
            let ticket_bytes = rings.geometry().count as usize * size_of::<Tickets>();
            let tickets = DeviceBuffer::new(&session.api, self.agent, &self.traits, ticket_bytes)?;
            let pin = Pinned::new(&session.api, self.agent, rings.memory())?;
            let descriptor = rings.descriptor(pin.address(), tickets.address());
            Ok(Rings { _pin: pin, channel, descriptor, tickets })
        };
        self.rings.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

impl Rings {
    pub fn count(&self) -> u32 {
        self.channel.rings().geometry().count
    }

    /// How many bytes each ring has handed out. This is for a GPU that has no finish kernel.
    pub fn copy_heads(&self, api: &Api) -> Result<Vec<u64>> {
        let tickets = api.copy_to_host(self.tickets.address(), self.count() as usize * size_of::<Tickets>())?;
        Ok(tickets.chunks(size_of::<Tickets>()).map(|ring| bytemuck::pod_read_unaligned(&ring[..8])).collect())
    }
}
