//! What this library keeps for each GPU.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_transport::ring::{Geometry, Tickets};
use omniprobe_transport::{Clock, Descriptor, Gpu};

use super::Runtime;
use super::api::Result;
use super::memory::{ArgumentPool, DeviceBuffer, Pinned};
use super::observe::SoftwareGpu;
use super::sys::{self, Handle};
use crate::channel::Channel;
use crate::guard::lock;

const CARD_RINGS: Geometry = Geometry { count: 128, bytes: 256 << 10 };
/// The software GPU runs a few waves at a time, and its rings should stay in the CPU's cache.
const SOFTWARE_RINGS: Geometry = Geometry { count: 8, bytes: 256 << 10 };

pub struct Device {
    pub agent: Handle,
    pub gpu: Gpu,
    pub host_reaches_memory: bool,
    /// The period of its real-time clock, if the runtime gives the rates of both clocks.
    pub tick_nanoseconds: Option<u32>,
    pub arguments: Arc<ArgumentPool>,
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
    pub fn get(&self, runtime: &Runtime, agent: Handle) -> Option<Arc<Device>> {
        let mut devices = lock(&self.0);
        if devices.is_empty() {
            devices.extend((0..).zip(runtime.api.agents(sys::DEVICE_TYPE_GPU)).map(|(index, agent)| {
                let rates = runtime.api.tick_nanoseconds(agent).zip(runtime.api.cycles_per_nanosecond(agent));
                let clock = match rates {
                    _ if SoftwareGpu::find().is_some() => Clock::Instructions,
                    Some((_, cycles_per_nanosecond)) => Clock::Nanoseconds { cycles_per_nanosecond },
                    None => Clock::Cycles,
                };
                let tick_nanoseconds = rates.map(|(period, _)| period);
                let gpu = Gpu {
                    architecture: runtime.api.agent_name(agent),
                    index,
                    wave_size: runtime.api.wave_size(agent),
                    clock,
                };
                let host_reaches_memory = runtime.api.host_reaches_memory(agent);
                Arc::new(Device {
                    agent,
                    gpu,
                    host_reaches_memory,
                    tick_nanoseconds,
                    arguments: Arc::default(),
                    rings: OnceLock::new(),
                })
            }));
        }
        devices.iter().find(|device| device.agent == agent).cloned()
    }

    pub fn forget_all(&self) {
        lock(&self.0).clear();
    }
}

impl Device {
    /// Made on first use.
    pub fn rings(&self, runtime: &'static Runtime) -> Result<&Rings> {
        let open = || {
            let geometry = if self.gpu.clock == Clock::Instructions { SOFTWARE_RINGS } else { CARD_RINGS };
            let channel = runtime
                .client
                .open_channel(geometry)
                .map_err(|error| format!("the rings could not be made: {error}"))?;
            let rings = channel.rings();
            let tickets = DeviceBuffer::new(runtime, self, rings.geometry().count as usize * size_of::<Tickets>())?;
            let pin = Pinned::new(runtime, self.agent, rings.memory())?;
            let descriptor = rings.descriptor(pin.address(), tickets.address());
            Ok(Rings { _pin: pin, channel, descriptor, tickets })
        };
        self.rings.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

impl Rings {
    /// How many bytes each ring has handed out.
    pub fn heads(&self) -> Result<Vec<u64>> {
        let bytes = self.channel.rings().geometry().count as usize * size_of::<Tickets>();
        self.tickets.read(bytes, size_of::<Tickets>() / 8)
    }
}
