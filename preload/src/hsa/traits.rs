//! All that a card and the software GPU differ in, as far as this library cares.

use omniprobe_transport::Clock;
use omniprobe_transport::ring::Geometry;

use super::api::Api;
use super::observe::When;
use super::sys::Handle;

#[derive(Clone, Copy)]
pub struct Traits {
    pub clock: Clock,
    /// The period of the real-time clock, if the runtime gives the rates of both clocks.
    pub tick_nanoseconds: Option<u32>,
    pub rings: Geometry,
    /// Counters are copied up to so many times, to spread the atomics.
    pub most_counter_copies: u32,
    /// Whether a clone, which needs more registers, could have fewer workgroups resident than its original.
    pub registers_limit_residence: bool,
    /// Whether an instruction of a probe costs far more than one of the daemon's.
    pub is_interpreted: bool,
    /// Whether the host can map the GPU's memory, as it can with a large BAR.
    pub host_reaches_memory: bool,
}

impl Traits {
    pub fn of_card(api: &Api, agent: Handle) -> Self {
        let rates = api.tick_nanoseconds(agent).zip(api.cycles_per_nanosecond(agent));
        Self {
            clock: rates
                .map_or(Clock::Cycles, |(_, cycles_per_nanosecond)| Clock::Nanoseconds { cycles_per_nanosecond }),
            tick_nanoseconds: rates.map(|(period, _)| period),
            rings: Geometry { count: 128, bytes: 256 << 10 },
            most_counter_copies: 64,
            registers_limit_residence: true,
            is_interpreted: false,
            host_reaches_memory: api.host_reaches_memory(agent),
        }
    }

    /// With `OMNIPROBE_EMULATE_CARD` set to `large-bar` or `small-bar`, it is treated as such a card would be. So it is
    /// with `OMNIPROBE_OBSERVE=shadow`, under which its driver hides its memory.
    pub fn of_software_gpu(api: &Api, agent: Handle) -> Self {
        let card = Self { clock: Clock::Instructions, ..Self::of_card(api, agent) };
        match std::env::var("OMNIPROBE_EMULATE_CARD").as_deref() {
            Ok("large-bar") => card,
            Ok("small-bar") => Self { host_reaches_memory: false, ..card },
            _ if When::from_environment() == When::Shadow => card,
            // It runs a few waves at a time, and its rings and counters should stay in the CPU's cache.
            _ => Self {
                rings: Geometry { count: 8, ..card.rings },
                most_counter_copies: 1,
                registers_limit_residence: false,
                is_interpreted: true,
                ..card
            },
        }
    }
}
