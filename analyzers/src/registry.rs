//! The built-in analyzers. The command's help, its `-a` flag and every output format learn of them here.

use omniprobe_events::Needs;

use crate::blocks::{BasicBlockAnalysis, BlockSummary};
use crate::cost::{CostAnalysis, CostSummary};
use crate::heatmap::{HeatSummary, Heatmap, RowLength, SurveySummary, Surveyor};
use crate::instance::{Instance, Settings};
use crate::logger::{AddressLogger, BasicBlockLogger};
use crate::memory::{MemoryAnalysis, MemorySummary};

/// One built-in analyzer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Registration {
    /// The name by which users choose it, which is also its [`Analyzer::name`](crate::Analyzer::name).
    pub name: &'static str,
    /// The file name of the handler library that does the same job in AMD's Omniprobe.
    pub amd_library: Option<&'static str>,
    /// The analyzer that logs the records which this one sums. It runs instead for a format that needs every record.
    pub logger: Option<&'static str>,
    /// Makes the analyzer and its summary for one run.
    pub make: fn(&Settings) -> Instance,
}

/// In the order in which lists and the HTML page show them.
pub static REGISTRY: &[Registration] = &[
    Registration {
        name: "MemoryAnalysis",
        amd_library: Some("libMemAnalysis64.so"),
        logger: None,
        make: |settings| {
            // The column `active_lanes` is counted from the examples, so even a bare table needs them.
            let instance = Instance::new(MemoryAnalysis { examples: true }, MemorySummary::new(settings.findings));
            Instance { added_columns: 1, ..instance }
        },
    },
    Registration {
        name: "Heatmap",
        amd_library: Some("libdefaultMessageHandlers64.so"),
        logger: None,
        make: |settings| heatmap(settings, Vec::new()),
    },
    Registration {
        name: "AddressLogger",
        amd_library: Some("libLogMessages64.so"),
        logger: None,
        make: |_| Instance::of_log(AddressLogger),
    },
    Registration {
        name: "BasicBlockAnalysis",
        amd_library: Some("libBasicBlocks64.so"),
        logger: Some("BasicBlockLogger"),
        make: |_| Instance::new(BasicBlockAnalysis, BlockSummary::default()),
    },
    Registration {
        name: "BasicBlockLogger",
        amd_library: Some("libLogMessages64.so"),
        logger: None,
        make: |_| Instance::of_log(BasicBlockLogger),
    },
    Registration {
        name: "CostAnalysis",
        amd_library: None,
        logger: None,
        make: |_| Instance::estimating(CostAnalysis, CostSummary::default()),
    },
];

/// What Heatmap's row makes, but with these lengths for the rows of buffers in its pictures.
pub fn heatmap(settings: &Settings, row_lengths: Vec<RowLength>) -> Instance {
    match settings.pictures {
        true => Instance::new(Surveyor::new(settings.page_bytes, row_lengths), SurveySummary::default()),
        false => Instance::new(Heatmap { page_bytes: settings.page_bytes, pictures: false }, HeatSummary::default()),
    }
}

impl Registration {
    /// The analyzer of this name, or the first one whose AMD library has the file name of this path.
    pub fn find(name: &str) -> Option<&'static Self> {
        let file_name = name.rsplit('/').next();
        REGISTRY.iter().find(|row| row.name == name || row.amd_library == file_name)
    }

    /// An instance with the default settings, from which to learn what the analyzer needs and can show.
    pub fn sample(&self) -> Instance {
        (self.make)(&Settings::default())
    }

    /// The probes and the records that the analyzer needs.
    pub fn needs(&self) -> Needs {
        self.sample().analyzer.needs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_its_analyzer_s_name_and_is_found_by_it() {
        for row in REGISTRY {
            assert_eq!(row.sample().analyzer.name(), row.name);
            assert!(std::ptr::eq(Registration::find(row.name).unwrap(), row));
            assert!(row.logger.is_none_or(|logger| Registration::find(logger).is_some()));
        }
        assert_eq!(Registration::find("/opt/lib/libLogMessages64.so").unwrap().name, "AddressLogger");
        assert!(Registration::find("lib/Heatmap").is_none());
    }
}
