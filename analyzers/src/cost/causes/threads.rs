//! What each thread wastes by itself: scratch memory in place of registers, and lanes that idle.

use omniprobe_events::Space;

use super::{Author, Finder};
use crate::cost::load::Load;
use crate::cost::load::Resource::{Issue, Latency};
use crate::words::count;

/// A block is divergent if no more than this share of its lanes is active.
const DIVERGENT: f64 = 0.6;

pub(super) fn find(finder: &mut Finder) {
    if finder.author != Author::Library {
        scratch(finder);
    }
    if finder.author == Author::User {
        idle_lanes(finder);
    }
}

fn scratch(finder: &mut Finder) {
    let (profile, hardware) = (finder.profile, &finder.profile.hardware);
    let (terms, places) = (hardware.terms(), profile.places_in(Space::Scratch));
    let memory = if hardware.is_nvidia { "local memory" } else { "scratch memory" };
    // Spills have fixed addresses, and are made only after the PTX.
    let is_array = places.clone().any(|place| place.tally.is_indexed) || hardware.is_nvidia && !profile.guesses_spills;
    let bytes = hardware.scratch_bytes.map_or("data".into(), |bytes| count(bytes.into(), "byte"));
    let (cause, reason) = match is_array {
        true => {
            ("scratch", format!("each thread keeps {bytes} in {}, for an array that registers cannot hold", memory))
        }
        false => {
            ("spills", format!("each thread has {} registers, and spills {bytes} to {}", hardware.registers, memory))
        }
    };
    let change = match finder.author {
        Author::Triton => "use smaller blocks, or more warps for each".into(),
        _ if is_array => format!("index the array only with constants, by unrolling its loops, or move it to {}", terms.lds),
        _ => "keep fewer values live, with a smaller tile or less unrolling, or allow more registers with __launch_bounds__".into(),
    };
    for place in places {
        finder.add(cause, Some(place.site), reason.clone(), change.clone(), place.excess);
    }
}

fn idle_lanes(finder: &mut Finder) {
    let (profile, hardware) = (finder.profile, &finder.profile.hardware);
    // A workgroup that does not fill its waves is a problem of the launch.
    let present = f64::from(hardware.threads) / hardware.waves_per_workgroup();
    for block in profile.blocks.iter().filter(|block| block.lanes <= DIVERGENT * present) {
        let idle = block.issue_clocks * (1.0 - block.lanes / present);
        // Every kernel has a few instructions for one lane alone.
        if idle < 0.02 * profile.load[Issue] {
            continue;
        }
        let reason = format!("only {:.0} of {} lanes are active here, on average", block.lanes, hardware.lanes);
        let change = format!(
            "give the threads of a {} the same branch and the same number of turns, by sorting or regrouping the work",
            hardware.terms().wave
        );
        finder.add("idle-lanes", Some(block.site), reason, change, Load::of(&[(Issue, idle), (Latency, idle * 4.0)]));
    }
}
