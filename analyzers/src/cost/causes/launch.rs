//! Launches that leave much of the card idle: too few workgroups, too small ones, or too few on each unit.

use omniprobe_events::Space;

use super::{Author, Finder};
use crate::cost::hardware::{Hardware, Scarce};
use crate::cost::load::Resource::*;
use crate::cost::load::{Load, Spread};
use crate::words::{byte_size, count, grouped, percent};

/// The size of workgroup that is proposed.
const USUAL_THREADS: u32 = 256;
/// Occupancy is low if it is no more than this.
const LOW_OCCUPANCY: f64 = 0.3;

pub(super) fn find(finder: &mut Finder) {
    let profile = finder.profile;
    // A kernel of matrix products hides latency by loading ahead, and is meant to have few waves.
    let loads_ahead = profile.load[Matrix] > 0.0 || profile.kernel.sites.unprobed().next().is_some();
    // AMD's messages do not tell the grid.
    if profile.dispatch.grid.contains(&0) || small_grid(finder, loads_ahead) || finder.author == Author::Library {
        return;
    }
    if profile.hardware.threads <= profile.hardware.lanes {
        small_workgroups(finder);
    } else if !loads_ahead {
        low_occupancy(finder);
    }
}

fn small_grid(finder: &mut Finder, loads_ahead: bool) -> bool {
    let (profile, hardware) = (finder.profile, &finder.profile.hardware);
    let (terms, units) = (hardware.terms(), f64::from(hardware.card.units));
    let room = hardware.room().0 * hardware.waves_per_workgroup() * units;
    let is_small = hardware.workgroups <= units / 2.0 || !loads_ahead && hardware.waves() <= room / 4.0;
    if !is_small || profile.places.is_empty() {
        return false;
    }
    // Work can be split only as far as each thread has several accesses to give away.
    let accesses: f64 = profile.places_in(Space::Global).map(|place| place.tally.executions).sum();
    let waves = (accesses / 2.0).clamp(hardware.waves(), room.max(hardware.waves()));
    let reason = format!(
        "a grid of {} with {} threads each fills {} of a GPU with {} {}s",
        count(hardware.workgroups as u64, terms.workgroup),
        grouped(hardware.threads.into()),
        percent(hardware.waves() / room),
        hardware.card.units,
        terms.unit
    );
    let change = match finder.author {
        Author::User => format!("launch more {}s, and give each thread less to do", terms.workgroup),
        Author::Triton => "use smaller blocks or split the reduction, so that the grid has more programs".into(),
        Author::Library => "give each call more work, by batching several into one".into(),
    };
    let spread = Spread {
        units: units.min(waves),
        waves: if loads_ahead { waves.min(hardware.waves() * units / hardware.workgroups) } else { waves },
    };
    finder.add("small-grid", None, reason, change, Load::default()).spread = Some(spread);
    true
}

fn small_workgroups(finder: &mut Finder) {
    let (profile, hardware) = (finder.profile, finder.profile.hardware);
    let (terms, merged) = (hardware.terms(), f64::from(USUAL_THREADS) / f64::from(hardware.threads));
    let lds_bytes = (f64::from(hardware.lds_bytes) * merged) as u32;
    let larger =
        Hardware { threads: USUAL_THREADS, workgroups: (hardware.workgroups / merged).ceil(), lds_bytes, ..hardware };
    let empty = 1.0 - f64::from(hardware.threads) / f64::from(hardware.lanes);
    let load = profile.load;
    let relief = Load::of(&[
        (Starts, load[Starts] - larger.workgroups),
        (Issue, load[Issue] * empty),
        (Latency, load[Latency] * empty),
    ]);
    let reason = format!(
        "each of {} {}s has only {}",
        grouped(hardware.workgroups as u64),
        terms.workgroup,
        count(hardware.threads.into(), "thread")
    );
    let change = match finder.author {
        Author::Triton => "use larger blocks, with more warps for each".into(),
        _ => format!("launch fewer {}s, of about {USUAL_THREADS} threads", terms.workgroup),
    };
    finder.add("small-workgroups", None, reason, change, relief).spread = Some(Spread::of(&larger));
}

fn low_occupancy(finder: &mut Finder) {
    let hardware = finder.profile.hardware;
    let terms = hardware.terms();
    let (holder, change, lighter) = match hardware.room().1 {
        _ if hardware.occupancy() > LOW_OCCUPANCY => return,
        Scarce::Nothing => return,
        Scarce::Registers => (
            format!("{} registers for each thread", hardware.registers),
            "halve the registers, with a smaller tile for each thread or less unrolling".into(),
            Hardware { registers: hardware.registers / 2, ..hardware },
        ),
        Scarce::Lds => (
            format!("{} of {} for each {}", byte_size(hardware.lds_bytes.into()), terms.lds, terms.workgroup),
            format!("halve the {} of a {}, or give it twice the threads", terms.lds, terms.workgroup),
            Hardware { lds_bytes: hardware.lds_bytes / 2, ..hardware },
        ),
    };
    let reason = format!(
        "{holder} limit occupancy to {}, too few {}s to hide latency",
        percent(hardware.occupancy()),
        terms.wave
    );
    finder.add("low-occupancy", None, reason, change, Load::default()).spread = Some(Spread::of(&lighter));
}
