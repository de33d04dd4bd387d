//! Accesses to global memory that move more than they use, that are too narrow, or that contend for an address.

use omniprobe_events::{AccessKind, Space};

use super::dimension::{self, Dimension};
use super::{Author, Finder};
use crate::cost::load::Resource::*;
use crate::cost::load::{Load, Spread};
use crate::cost::profile::{INSTRUCTIONS_PER_ACCESS, Place, Profile};
use crate::memory::LanePattern;
use crate::words::{count, grouped, percent};

/// The widest access that every GPU has.
const VECTOR_BYTES: u32 = 16;
/// Lanes that are no further apart than this are taken to be in an array of structs.
const LARGEST_STRUCT: u64 = 120;
/// The share of the peak that a library's best matrix products reach.
const TUNED_MATRIX_SHARE: f64 = 0.7;

pub(super) fn find(finder: &mut Finder) {
    let profile = finder.profile;
    let contended = contention(finder);
    let places = profile.places_in(Space::Global).filter(|place| !contended.is_some_and(|it| std::ptr::eq(it, *place)));
    let is_scalar =
        |place: &&Place| place.bytes < VECTOR_BYTES && place.kind != AccessKind::ReadWrite && place.tally.passes > 0.0;
    let (scalar, others): (Vec<_>, Vec<_>) = places.partition(is_scalar);
    let dimension = dimension::find(profile, &scalar);
    match dimension.filter(|_| finder.author != Author::User) {
        Some(dimension) => misaligned_dimension(finder, dimension, &scalar),
        None => {
            scalar.iter().for_each(|place| uncoalesced(finder, place, dimension));
            scalar.iter().for_each(|place| narrow(finder, place));
        }
    }
    others.iter().for_each(|place| uncoalesced(finder, place, None));
}

fn verb(place: &Place) -> &'static str {
    match place.kind {
        AccessKind::ReadWrite => "update",
        AccessKind::Write => "write",
        _ => "read",
    }
}

/// Gives the place of the atomic that takes the most turns, if that is a problem.
fn contention<'a>(finder: &mut Finder<'a>) -> Option<&'a Place<'a>> {
    let (profile, terms) = (finder.profile, finder.profile.hardware.terms());
    let hot = profile.reuse.hot_line;
    let place = profile.places_in(Space::Global).find(|place| place.ids.contains(&hot.site))?;
    // Afterwards each workgroup still updates each sector of the line once.
    let sector = f64::from(profile.hardware.card.write_sector_bytes);
    let sectors = (place.flow.footprint.min(128.0) / sector).ceil();
    let left = (hot.workgroups * sectors / hot.turns).min(1.0);
    if hot.turns == 0.0 || left > 0.5 {
        return None;
    }
    let target = if place.flow.useful() <= 128.0 && sectors <= 1.0 { "one address" } else { "the same few addresses" };
    let reason = format!("{} atomics take turns on {target}", grouped(hot.turns as u64));
    let change = match finder.author {
        Author::Library => "reduce before you scatter, or spread the updates over more distinct indices".into(),
        Author::Triton => "reduce within the program first, with tl.sum or the like, and then do one atomic".into(),
        Author::User if sectors <= 1.0 => {
            format!(
                "reduce within the {} and the {} first, and let one thread do the atomic",
                terms.wave, terms.workgroup
            )
        }
        Author::User => {
            format!("gather each {}'s updates in {}, and add them once at its end", terms.workgroup, terms.lds)
        }
    };
    let relief = Load::of(&[(Atomics, hot.turns), (L2Writes, place.load[L2Writes]), (L1, place.load[L1])]);
    finder.add("contended-atomics", Some(place.site), reason, change, relief.times(1.0 - left));
    Some(place)
}

fn uncoalesced(finder: &mut Finder, place: &Place, dimension: Option<Dimension>) {
    let Some(pattern) = place.pattern else { return };
    let verb = verb(place);
    let (cause, what) = match pattern {
        LanePattern::Strided { stride } | LanePattern::Runs { stride: stride @ 1.., adjacent: false, .. } => (
            "strided",
            format!("each lane {verb}s {}, {} bytes from the next", count(place.bytes.into(), "byte"), grouped(stride)),
        ),
        LanePattern::Runs { lanes, pitch, .. } => (
            "short-runs",
            format!("only {lanes} lanes {verb} side by side, and the next start {} bytes on", grouped(pitch)),
        ),
        LanePattern::Misaligned { .. } => ("misaligned", format!("lanes {verb} across the edge of a cache line")),
        LanePattern::Sparse => ("idle-lanes", "idle lanes leave gaps between the active ones".into()),
        _ => ("scattered", format!("lanes {verb} scattered addresses")),
    };
    let change = match finder.author {
        Author::User => own_change(finder.profile, place, pattern, dimension),
        // The workgroup as a whole uses what it moves, so the tensor is not at fault.
        Author::Library if place.is_used_whole() && cause != "scattered" => return,
        Author::Triton if place.is_used_whole() && matches!(cause, "strided" | "short-runs") => {
            "Triton chooses these lanes: try other block sizes or num_warps".into()
        }
        _ if cause == "scattered" => {
            "sort or group the indices, so that neighbouring elements are fetched together".into()
        }
        _ if cause == "misaligned" => {
            "start the tensor and its rows at multiples of 128 bytes, and avoid offset views".into()
        }
        Author::Triton => {
            "make the block's last axis run along the tensor's contiguous dimension, or transpose the tensor".into()
        }
        Author::Library => "pass tensors that are contiguous along the dimension that this operation walks".into(),
    };
    let reason = format!("{what}: {}", consequence(finder.profile, place));
    finder.add(cause, Some(place.site), reason, change, place.excess);
}

/// Names the resource on which the place's waste takes longest.
fn consequence(profile: &Profile, place: &Place) -> String {
    let spread = Spread::of(&profile.hardware);
    let resource = match place.excess.durations(&profile.hardware, spread).largest() {
        ScatteredDram => Dram,
        other => other,
    };
    let needed = (place.load[resource] - place.excess[resource]).max(place.load[resource] / 1024.0);
    let times = place.load[resource] / needed.max(1.0);
    let times = if times < 9.5 { format!("{times:.1}") } else { format!("{times:.0}") };
    match resource {
        Dram if !place.is_write() => format!("DRAM moves {times} times the bytes that are used"),
        L2Reads => format!("L2 is read for {times} times the bytes that are used"),
        Dram | L2Writes => {
            format!("only {} of each written sector is filled", percent(place.tally.used / place.tally.moved))
        }
        _ => format!("L1 takes {times} times the passes that it needs"),
    }
}

fn own_change(profile: &Profile, place: &Place, pattern: LanePattern, dimension: Option<Dimension>) -> String {
    let terms = profile.hardware.terms();
    let stride = match pattern {
        LanePattern::Strided { stride } | LanePattern::Runs { stride: stride @ 1.., adjacent: false, .. } => stride,
        LanePattern::Runs { .. } => {
            return format!(
                "give each {} one run of adjacent elements: widen the {} in x",
                terms.wave, terms.workgroup
            );
        }
        LanePattern::Misaligned { .. } => {
            let multiple = 128 / place.bytes.min(128);
            return dimension
                .map_or("start the array and its rows at multiples of 128 bytes".into(), |it| it.padding(multiple));
        }
        LanePattern::Sparse => return "give the work to adjacent lanes, and keep its data adjacent too".into(),
        _ => return "sort or group the indices, so that neighbouring threads reach neighbouring elements".into(),
    };
    let is_dense = place.flow.useful() > 0.75 * place.flow.footprint;
    let has_rows = profile.dispatch.workgroup_size[1] > 1;
    let executions = |test: &dyn Fn(&Place) -> bool| -> f64 {
        profile.places_in(Space::Global).filter(|other| test(other)).map(|other| other.tally.executions).sum()
    };
    // Lanes that all share an address are served well whichever way the axes run.
    let is_adjacent = |other: &Place| other.pattern.is_none() && other.has_own_addresses();
    let would_break_others = executions(&is_adjacent) > 0.5 * executions(&|other| other.pattern.is_some());
    let is_own_row = place.is_used_whole() && !has_rows;
    match () {
        () if stride <= LARGEST_STRUCT && !is_dense => {
            "split the struct into one array for each field, or pack the elements that are used".into()
        }
        () if stride <= LARGEST_STRUCT && is_own_row => {
            "split the struct into one array for each field, or let adjacent threads take adjacent elements".into()
        }
        () if !is_dense => "store the array transposed, so that the elements that are used lie side by side".into(),
        () if is_own_row => format!("let a {} share each row, or store the array transposed", terms.wave),
        () if would_break_others => {
            format!("stage the tile through {}, so that both its reads and its writes run along rows", terms.lds)
        }
        () => "swap the thread axes, so that threadIdx.x runs along the array's last index".into(),
    }
}

/// What it would take off the load if each lane of `place` moved a whole vector.
fn widening(profile: &Profile, place: &Place) -> Load {
    let (card, gone) = (&profile.hardware.card, 1.0 - f64::from(place.bytes) / f64::from(VECTOR_BYTES));
    let global = || profile.places_in(Space::Global);
    let share = place.tally.executions / global().map(|other| other.tally.executions).sum::<f64>();
    let issue = (place.tally.executions * INSTRUCTIONS_PER_ACCESS / card.issue_rate).min(profile.load[Issue] * share);
    let l1 = place.tally.ideal_passes * (1.0 - f64::from(place.bytes.min(4)) / 4.0);
    Load::of(&[(L1, l1), (Issue, issue * gone), (Latency, profile.load[Latency] * share * gone)])
}

/// Lanes that each move less than a word leave most of every pass through L1 unused.
fn narrow(finder: &mut Finder, place: &Place) {
    let profile = finder.profile;
    let is_adjacent = matches!(place.pattern, None | Some(LanePattern::Misaligned { .. }));
    if place.bytes >= 4 || !is_adjacent || !place.has_own_addresses() {
        return;
    }
    let elements = VECTOR_BYTES / place.bytes;
    let share = place.tally.executions / profile.places_in(Space::Global).map(|it| it.tally.executions).sum::<f64>();
    let mut relief = widening(profile, place);
    relief[Starts] = profile.load[Starts] * share * (1.0 - 1.0 / f64::from(elements));
    let reason = format!("each lane {}s only {} at a time", verb(place), count(place.bytes.into(), "byte"));
    let change = match finder.author {
        Author::User => {
            format!("give each thread {elements} adjacent elements, and move them as one vector of 16 bytes")
        }
        Author::Triton => "use a larger block, with sizes and strides that are multiples of 16".into(),
        Author::Library => {
            "pass contiguous tensors of one type, whose starts and rows are multiples of 16 bytes".into()
        }
    };
    finder.add("narrow-accesses", Some(place.site), reason, change, relief);
}

/// One odd pitch makes a compiler or a library give up vectors, often for all of a kernel's arrays.
fn misaligned_dimension(finder: &mut Finder, dimension: Dimension, scalar: &[&Place]) {
    let profile = finder.profile;
    let mut relief =
        scalar.iter().fold(Load::default(), |sum, place| sum.plus(place.excess).plus(widening(profile, place)));
    // A library then takes another kernel altogether, which only the matrix units and DRAM limit.
    if finder.author == Author::Library && profile.load[Matrix] > 0.0 {
        relief = profile.load.map(|resource, amount| match resource {
            Dram => relief[Dram],
            Matrix => amount - amount / TUNED_MATRIX_SHARE,
            _ => amount,
        });
    }
    let Some(busiest) = scalar.iter().max_by(|first, second| first.load[L1].total_cmp(&second.load[L1])) else {
        return;
    };
    let (who, multiple) = match finder.author {
        Author::Triton => ("Triton", 16),
        _ => ("the library", (VECTOR_BYTES / dimension.element_bytes).max(8)),
    };
    let reason = format!(
        "rows of {} elements do not start at multiples of 16 bytes, so {who} moves {} at a time in place of 16",
        dimension.elements,
        count(dimension.element_bytes.into(), "byte"),
    );
    let problem = finder.add("misaligned-dimension", Some(busiest.site), reason, dimension.padding(multiple), relief);
    problem.saving.spans_kernels = true;
}
