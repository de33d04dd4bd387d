//! The roofline: each kernel's speed against its operations for each byte of DRAM, under the card's peak rates.

use omniprobe_arch::Card;

use super::hardware::Hardware;
use super::load::Resource::{Issue, Matrix};
use super::table::CostTable;
use crate::section::{Axis, Content, Drawing, Line, Note, Picture, Plot, Point, Scale, Subject};
use crate::words::{count, duration, percent};

/// The longest kernels get a number.
const NUMBERED: usize = 12;

/// One kernel, summed over its launches.
struct Work<'a> {
    kernel: &'a Subject<'a>,
    hardware: &'a Hardware,
    operations: f64,
    uses_matrix_units: bool,
    bytes: f64,
    nanoseconds: f64,
    saved: f64,
    is_measured: bool,
    /// Whether all of its instructions were counted.
    is_known: bool,
}

impl<'a> Work<'a> {
    fn new(kernel: &'a Subject<'a>, tables: &'a [CostTable]) -> Option<Self> {
        let sum =
            |figure: &dyn Fn(&CostTable) -> f64| tables.iter().map(|it| figure(it) * it.forecast().launches).sum();
        let operations = |CostTable { load, hardware, .. }: &CostTable| {
            load[Issue] * vector_rate(hardware) + load[Matrix] * hardware.card.matrix_rate
        };
        Some(Self {
            kernel,
            hardware: &tables.first()?.hardware,
            operations: sum(&operations),
            uses_matrix_units: tables.iter().any(|table| table.load[Matrix] > 0.0),
            bytes: sum(&CostTable::dram_bytes),
            nanoseconds: sum(&|table| table.forecast().nanoseconds),
            saved: sum(&|table| table.forecast().saved()),
            is_measured: tables.iter().all(|table| table.forecast().is_measured),
            is_known: tables.iter().all(|table| table.knows_instructions),
        })
    }

    /// Such as `#1 copy(float*): 2 ms, 40% of the time`.
    fn describe(&self, number: usize, all_nanoseconds: f64) -> Note {
        let (name, mark) =
            (self.kernel.short_name.trim_start_matches("void "), if self.is_measured { "" } else { "~" });
        let (time, share) = (duration(self.nanoseconds), percent(self.nanoseconds / all_nanoseconds));
        let gap = if self.is_known { "" } else { "; not drawn, since some of its instructions are not counted" };
        Note::new(format!("#{number} {name}: {mark}{time}, {share} of the time{gap}"))
    }
}

/// A unit's operations in one clock, where each lane of an instruction is one.
fn vector_rate(hardware: &Hardware) -> f64 {
    hardware.card.issue_rate * f64::from(hardware.lanes)
}

/// It shows the kernels that ran on the same kind of card as the longest one.
pub(super) fn picture<'a>(kernels: impl Iterator<Item = (&'a Subject<'a>, &'a [CostTable])>) -> Picture<'static> {
    let mut works: Vec<_> = kernels.filter_map(|(kernel, tables)| Work::new(kernel, tables)).collect();
    works.sort_by(|first, second| second.nanoseconds.total_cmp(&first.nanoseconds));
    let Some(hardware) = works.first().map(|longest| longest.hardware) else {
        return Picture::new(vec![Drawing::Title("CostAnalysis has nothing to show: no kernel was analysed".into())]);
    };
    let all_nanoseconds: f64 = works.iter().map(|work| work.nanoseconds).sum();
    let is_drawn =
        |work: &Work| work.is_known && work.operations > 0.0 && work.hardware.card.name == hardware.card.name;
    let point = |(number, work): (usize, &Work)| Point {
        label: if number <= NUMBERED { format!("#{number}") } else { String::new() },
        position: (work.operations / work.bytes.max(1.0), work.operations / work.nanoseconds),
        weight: work.nanoseconds / all_nanoseconds,
        goal: (work.saved > 0.0).then(|| work.operations / (work.nanoseconds - work.saved)),
    };
    let points: Vec<_> = (1..).zip(&works).filter(|(_, work)| is_drawn(work)).map(point).collect();
    let left_out = (works.len() - points.len()) as u64;

    let key = "A kernel just under the slope waits for DRAM, one just under a level line for its instructions, and one \
               far below both for something else. A point's size is its share of the time, and its arrow shows how much \
               faster the advice would make it.";
    let mut drawings = vec![
        Drawing::Title(format!("Roofline of {}", count(works.len() as u64, "kernel"))),
        Drawing::Remark(Note::new(key)),
        Drawing::Plots(String::new(), vec![plot(hardware, points, works.iter().any(|work| work.uses_matrix_units))]),
    ];
    let described = (1..).zip(&works).take(NUMBERED).map(|(number, work)| work.describe(number, all_nanoseconds));
    drawings.extend(described.map(Drawing::Remark));
    if left_out > 0 {
        let reason = "not drawn, for want of instruction counts or for running on another kind of card";
        drawings.push(Drawing::Remark(Note::new(format!("{} {reason}", count(left_out, "kernel")))));
    }
    Picture {
        noun: "roofline",
        description: "Each kernel's speed under the card's peak rates",
        ..Picture::new(drawings)
    }
}

/// Rates are for each nanosecond, which is billions for each second.
fn plot(hardware: &Hardware, points: Vec<Point>, with_matrix_units: bool) -> Plot {
    let Card { name, units, gigahertz, dram_rate, matrix_rate, .. } = hardware.card;
    let mut roofs = vec![("vector instructions", vector_rate(hardware) * f64::from(units) * gigahertz)];
    roofs.extend(with_matrix_units.then_some(("matrix units", matrix_rate * f64::from(units) * gigahertz)));
    let top = roofs.iter().map(|roof| roof.1).fold(0.0, f64::max);
    let ridge = top / dram_rate;

    let least = |values: &mut dyn Iterator<Item = f64>, most: f64| values.fold(most, f64::min) / 2.0;
    let left = least(&mut points.iter().map(|point| point.position.0), roofs[0].1 / dram_rate / 10.0);
    // A kernel that hardly reaches DRAM is drawn at the edge.
    let right = points.iter().map(|point| point.position.0).fold(5.0 * ridge, f64::max).min(500.0 * ridge) * 2.0;
    let bottom = least(&mut points.iter().map(|point| point.position.1), 2.0 * left * dram_rate);
    let slope = Line { label: format!("DRAM, {dram_rate:.0} GB/s"), ends: [(left, left * dram_rate), (ridge, top)] };
    let level =
        |(label, rate): (&str, f64)| Line { label: label.into(), ends: [(rate / dram_rate, rate), (right, rate)] };
    let lines = roofs.into_iter().map(level).chain([slope]).collect();
    let across = Axis::new("operations for each byte of DRAM", Scale::Logarithmic, left, right);
    let upright = Axis::new("billions of operations a second", Scale::Logarithmic, bottom, 2.5 * top);
    Plot::new(name, across, upright, Content::Points(points, lines))
}
