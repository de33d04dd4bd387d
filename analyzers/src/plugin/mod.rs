//! An analyzer in a shared library, behind the C interface of include/omniprobe_analyzer.h.

mod load;
mod sys;

use std::ffi::{CString, c_void};

use omniprobe_events::record::Wave;
use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes, Record};

pub use self::load::LoadError;
use crate::model::active_addresses;
use crate::{Analyzer, Column, ColumnKind, Rows, Value};

/// An analyzer that has been loaded from a shared library.
pub struct Plugin {
    name: String,
    columns: Vec<Column>,
    probes: Probes,
    begin: sys::Begin,
    read: sys::Read,
    merge: sys::Merge,
    end: sys::End,
    release: sys::Release,
}

/// A state of the library's own, which is released when this is dropped.
pub struct PluginState {
    state: *mut c_void,
    release: sys::Release,
    /// The sites' files, each made when it is first needed.
    files: Vec<Option<CString>>,
}

// SAFETY: the header says that states move between threads.
unsafe impl Send for PluginState {}

impl Drop for PluginState {
    fn drop(&mut self) {
        // SAFETY: the state is the library's own, and this is its one release.
        unsafe { (self.release)(self.state) }
    }
}

/// Keeps the rows that the library adds, since nothing may unwind through its frames.
#[repr(C)]
struct Collector<'a> {
    interface: sys::Rows,
    columns: &'a [Column],
    rows: Vec<Vec<Value<'static>>>,
}

impl<'a> Collector<'a> {
    fn new(columns: &'a [Column]) -> Self {
        Self { interface: sys::Rows { add: Self::add }, columns, rows: Vec::new() }
    }

    fn interface(&mut self) -> *mut sys::Rows {
        std::ptr::from_mut(self).cast()
    }

    unsafe extern "C" fn add(interface: *mut sys::Rows, values: *const sys::Value) {
        // SAFETY: the library passes back what `interface` gave it, and a value of the right type for each column.
        unsafe {
            let collector = &mut *interface.cast::<Self>();
            let values = std::slice::from_raw_parts(values, collector.columns.len());
            let row = collector.columns.iter().zip(values).map(|(column, value)| match column.kind {
                ColumnKind::Text => sys::text(value.text).into(),
                ColumnKind::Signed => Value::Signed(value.signed),
                ColumnKind::Float => Value::Float(value.float),
                _ => Value::Unsigned(value.unsigned),
            });
            collector.rows.push(row.collect());
        }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

fn wave_record(record_type: u32, site: u32, wave: Wave) -> sys::Record {
    sys::Record {
        record_type,
        site,
        mask: wave.mask,
        time: wave.time,
        workgroup: wave.workgroup,
        wave: wave.index.into(),
        xcc: wave.xcc.into(),
        shader_engine: wave.shader_engine.into(),
        compute_unit: wave.compute_unit.into(),
        lanes: wave.mask.count_ones(),
        ..sys::Record::default()
    }
}

impl Analyzer for Plugin {
    type State = PluginState;
    type Table = Vec<Vec<Value<'static>>>;

    fn name(&self) -> &str {
        &self.name
    }

    fn columns(&self) -> Vec<Column> {
        self.columns.clone()
    }

    fn needs(&self) -> Needs {
        Needs { probes: self.probes, every_access: self.probes.contains(Probes::ACCESSES), file_order: true }
    }

    fn begin(&self, dispatch: &Dispatch) -> PluginState {
        let (kernel, architecture) = (c_string(&dispatch.kernel.name), c_string(&dispatch.kernel.gpu.architecture));
        let dispatch = sys::Dispatch {
            kernel: kernel.as_ptr(),
            architecture: architecture.as_ptr(),
            id: dispatch.id,
            grid: dispatch.grid,
            workgroup_size: dispatch.workgroup_size,
            wave_size: dispatch.kernel.gpu.wave_size,
        };
        // SAFETY: the library was trusted when it was loaded, and the strings outlive the call.
        PluginState { state: unsafe { (self.begin)(&dispatch) }, release: self.release, files: Vec::new() }
    }

    fn read(&self, state: &mut PluginState, batch: Batch, rows: &mut Rows) {
        let (mut collector, mut space) = (Collector::new(&self.columns), [0; 64]);
        let [accesses, blocks] = [Probes::ACCESSES, Probes::BLOCKS].map(|probes| self.probes.contains(probes));
        state.files.resize(batch.sites.sites.len(), None);
        for record in batch.records() {
            let mut record = match record {
                Record::Access(access) if accesses => sys::Record {
                    space: access.space as u32,
                    addresses: active_addresses(&access, &mut space).as_ptr(),
                    ..wave_record(sys::ACCESS, access.site, access.wave)
                },
                Record::Block(span) if blocks => {
                    sys::Record { ticks: span.ticks, ..wave_record(sys::BLOCK, span.site, span.wave) }
                }
                Record::BlockEntry { site, wave } if blocks => wave_record(sys::BLOCK, site, wave),
                _ => continue,
            };
            let site = &batch.sites.sites[record.site as usize];
            record.file =
                state.files[record.site as usize].get_or_insert_with(|| c_string(&site.location.file)).as_ptr();
            (record.line, record.column) = (site.location.line, site.location.column);
            (record.kind, record.bytes) = site.access().map_or((0, 0), |access| (access.kind as u32, access.bytes));
            record.block = site.block().map_or(0, |block| block.index);
            // SAFETY: the library was trusted when it was loaded, and the pointers outlive the call.
            unsafe { (self.read)(state.state, &record, collector.interface()) };
            collector.rows.drain(..).for_each(|row| rows(&row));
        }
    }

    fn end(&self, dispatch: &Dispatch, _: &Kernel, states: Vec<PluginState>) -> Self::Table {
        let mut states = states.into_iter();
        let (whole, mut collector) =
            (states.next().unwrap_or_else(|| self.begin(dispatch)), Collector::new(&self.columns));
        // SAFETY: the library was trusted when it was loaded, and the states are its own.
        let failure = unsafe {
            states.for_each(|other| (self.merge)(whole.state, other.state));
            sys::text((self.end)(whole.state, collector.interface()))
        };
        // Whoever runs analyzers must catch their panics anyway. This one prints no backtrace.
        failure.map_or(collector.rows, |reason| std::panic::resume_unwind(Box::new(reason)))
    }
}
