//! The kernels by time, each with what limits it.

use std::collections::BTreeMap;

use omniprobe_analyzers::section::Forecast;
use omniprobe_analyzers::words::{brief_name, count, duration, grouped, percent};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Clock, Kernel};

use super::{clipped, forecasts};
use crate::format::grid::Grid;
use crate::format::launches::kernel_key;
use crate::format::run::Run;
use crate::format::text::{Style, say};

const NAME_CHARS: usize = 60;

/// One kernel in all its shapes and processes.
pub(in crate::format) struct Row<'a> {
    pub kernel: &'a Kernel,
    pub nanoseconds: f64,
    pub launches: f64,
    /// Empty if it was only timed.
    forecasts: Vec<&'a Forecast>,
}

pub(in crate::format) struct Kernels<'a> {
    /// The longest first.
    pub rows: Vec<Row<'a>>,
    pub nanoseconds: f64,
}

impl Row<'_> {
    /// The forecast that stands for most of its time.
    pub fn longest(&self) -> Option<&Forecast> {
        self.forecasts.iter().copied().max_by_key(|forecast| (forecast.nanoseconds * forecast.launches) as u64)
    }

    pub fn is_model(&self) -> bool {
        self.longest().is_some_and(|forecast| !forecast.is_measured)
    }

    pub fn saved(&self) -> f64 {
        self.forecasts.iter().map(|forecast| forecast.saved() * forecast.launches).sum()
    }
}

impl<'a> Kernels<'a> {
    pub fn new(run: &Run<'a>) -> Self {
        let mut rows = BTreeMap::new();
        let new = |kernel| Row { kernel, nanoseconds: 0.0, launches: 0.0, forecasts: Vec::new() };
        for subject in run.kernels {
            for forecast in forecasts(run, subject) {
                let row = rows.entry(kernel_key(subject.kernel)).or_insert_with(|| new(subject.kernel));
                row.nanoseconds += forecast.nanoseconds * forecast.launches;
                row.launches += forecast.launches;
                row.forecasts.push(forecast);
            }
        }
        for (timed, _) in
            run.launches.by_time().into_iter().filter(|(it, _)| it.kernel.gpu.clock != Clock::Instructions)
        {
            let (nanoseconds, launches) = (timed.nanoseconds() as f64, timed.dispatches() as f64);
            rows.entry(kernel_key(&timed.kernel)).or_insert(Row { nanoseconds, launches, ..new(&timed.kernel) });
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by(|first, second| {
            second.nanoseconds.total_cmp(&first.nanoseconds).then(first.kernel.name.cmp(&second.kernel.name))
        });
        Self { nanoseconds: rows.iter().map(|row| row.nanoseconds).sum(), rows }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// A kernel's number in the table, and its name without what every kernel has.
    pub fn title(&self, kernel: &Kernel) -> String {
        let number = self.rows.iter().position(|row| kernel_key(row.kernel) == kernel_key(kernel)).unwrap_or(0) + 1;
        format!("#{number} {}", name(kernel))
    }

    pub fn number(&self, kernel: &Kernel) -> String {
        self.title(kernel).split(' ').next().unwrap_or_default().into()
    }

    pub fn table(&self, style: Style, top: usize) -> String {
        let columns = [
            ("time", true),
            ("share", true),
            ("launches", true),
            ("to save", true),
            ("limited by", false),
            ("kernel", false),
        ];
        let (mut grid, mut has_model) = (Grid::new(columns), false);
        for (number, row) in (1..).zip(&self.rows).take(top) {
            let (longest, is_model, saved) = (row.longest(), row.is_model(), row.saved());
            has_model |= is_model;
            grid.push([
                format!("{}{}", if is_model { "~" } else { "" }, duration(row.nanoseconds)),
                percent(row.nanoseconds / self.nanoseconds),
                grouped(row.launches.round() as u64),
                if saved > 0.0 { percent(saved / row.nanoseconds) } else { "-".into() },
                longest.map_or("(not analysed)", |forecast| forecast.limit).into(),
                format!("#{number} {}", name(row.kernel)),
            ]);
        }
        let mut out = String::new();
        let heading = format!("GPU time: {} in {}", duration(self.nanoseconds), count(self.len() as u64, "kernel"));
        let legend = match self.rows.iter().all(|row| row.kernel.gpu.clock == Clock::Instructions) {
            _ if !has_model => "",
            true => " (~ is a model's time for the real card)",
            false => " (~ is a model's time, for a kernel that never ran without probes)",
        };
        say!(out, "\n{}{legend}", style.bold(heading));
        out += &grid.take();
        if let Some(rest @ [_, ..]) = self.rows.get(top..) {
            let share = percent(rest.iter().map(|row| row.nanoseconds).sum::<f64>() / self.nanoseconds);
            say!(out, "  and {}, with {share} of the time", count(rest.len() as u64, "more kernel"));
        }
        out
    }
}

fn name(kernel: &Kernel) -> String {
    let variant = kernel.variant.as_ref().map(|variant| format!(" [{}]", printable(variant))).unwrap_or_default();
    clipped(&(brief_name(&kernel.name, NAME_CHARS) + &variant), NAME_CHARS)
}
