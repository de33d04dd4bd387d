//! Writes the few instructions that stand at each site and call the device code.

use omniprobe_transport::record::Kind;
use omniprobe_transport::{AccessKind, Space};

use super::counting::CACHED_COPY_FUNCTION;
use super::{Writer, line};
use crate::device;
use crate::ptx::access::{Access, Condition};
use crate::ptx::plan::Probe;
use crate::ptx::token::{Binding, Token};

/// The registers that the code below uses, beyond those of the prologue.
pub const PREAMBLE: &str = ".reg .b64 %op_at, %op_lds, %op_now, %op_entered, %op_ticks, %op_symbol<4>;
.reg .b32 %op_on, %op_here, %op_word;
.reg .pred %op_kept, %op_test;";

fn send(form: usize, site: u32, on: &str, value: &str, time: &str) -> String {
    let arguments = format!("%op_wave, {form}, {site}, %op_word, {on}, {value}, {time}");
    format!("activemask.b32 %op_word; @%op_kept call op_probe_send, ({arguments});")
}

fn is_global_load(access: &Access) -> bool {
    access.plain && access.kind == AccessKind::Read && access.space == Some(Space::Global)
}

impl Writer<'_, '_> {
    pub fn probe(&mut self, probe: &Probe) {
        let counting = self.counting;
        match *probe {
            Probe::EnterBlock => {
                self.is_timing = true;
                line!(self, "mov.u64 %op_entered, %globaltimer; mov.u64 %op_ticks, 0;");
                self.start_clock();
            }
            Probe::LeaveBlock { site } => {
                self.stop_clock();
                self.is_timing = false;
                line!(self, "{}", send(device::form(Kind::Block, 1), site, "1", "%op_ticks", "%op_entered"));
            }
            Probe::Send { ref access, site } => self.access(access, |space, on, address| {
                format!(
                    "mov.u64 %op_now, %globaltimer; {}",
                    send(device::space_bits(space), site, on, address, "%op_now")
                )
            }),
            Probe::Copy { copy, counter } => line!(self, "{}", counting.copy(&copy, counter)),
            Probe::CachedCopy { ref accesses, counter } => {
                let [read, write] = &**accesses;
                line!(self, "{{ .reg .b32 %op_reads, %op_source, %op_destination;");
                self.access(read, |_, on, address| {
                    format!("mov.u32 %op_reads, {on}; cvt.u32.u64 %op_source, {address};")
                });
                self.access(write, |_, on, address| {
                    format!(
                        "cvt.u32.u64 %op_destination, {address}; activemask.b32 %op_word;
@%op_kept call {CACHED_COPY_FUNCTION}, (%op_word, %op_wave, %op_counters, {counter}, {}, {on}, %op_destination, %op_reads, %op_source);",
                        write.bytes
                    )
                });
                line!(self, "}}");
            }
            // The counting then takes place while the data are on their way.
            Probe::Count(ref count) if is_global_load(&count.access) && !self.is_timing => {
                self.locate(&count.access);
                self.after_load = counting.probe(count, Space::Global, "%op_on", "%op_at") + "\n";
            }
            Probe::Count(ref count) => {
                self.access(&count.access, |space, on, address| counting.probe(count, space, on, address));
            }
        }
    }

    /// A block's ticks leave out what happens until [`Self::start_clock`].
    pub fn stop_clock(&mut self) {
        if self.is_timing {
            line!(self, "mov.u64 %op_now, %clock64; add.s64 %op_ticks, %op_ticks, %op_now;");
        }
    }

    pub fn start_clock(&mut self) {
        if self.is_timing {
            line!(self, "mov.u64 %op_now, %clock64; sub.s64 %op_ticks, %op_ticks, %op_now;");
        }
    }

    /// Sets `%op_on` and `%op_at`. Lanes that the guard turns off still enter the probe, so that it never splits the warp.
    fn locate(&mut self, access: &Access) {
        match access.guard {
            Some(guard) => line!(
                self,
                "selp.u32 %op_on, {}, {}, {};",
                u8::from(!guard.negated),
                u8::from(guard.negated),
                guard.predicate.text
            ),
            None => line!(self, "mov.u32 %op_on, 1;"),
        }
        match access.condition {
            None => {}
            Some(Condition::LaneBelow(lanes)) => {
                line!(
                    self,
                    "mov.u32 %op_word, %laneid; setp.ge.u32 %op_test, %op_word, {lanes}; @%op_test mov.u32 %op_on, 0;"
                );
            }
            Some(Condition::NonZero(size)) => {
                line!(self, "setp.eq.b32 %op_test, {}, 0; @%op_test mov.u32 %op_on, 0;", size.text)
            }
            Some(Condition::Unless(guard)) => {
                line!(self, "{guard} mov.u32 %op_on, 0;");
            }
        }
        self.load_base(access.address.base, access.space.is_none());
        line!(self, "add.s64 %op_at, %op_at, {};", access.address.offset);
    }

    fn access(&mut self, access: &Access, call: impl Fn(Space, &str, &str) -> String) {
        self.stop_clock();
        self.locate(access);
        // In a cluster, the bits above these number the block.
        let within_block = "and.b64 %op_lds, %op_lds, 0xffffff;";
        match access.space {
            Some(Space::Lds) => {
                line!(self, "mov.b64 %op_lds, %op_at; {within_block} {}", call(Space::Lds, "%op_on", "%op_lds"))
            }
            Some(space) => line!(self, "{}", call(space, "%op_on", "%op_at")),
            None => {
                let is_in =
                    |space| format!("isspacep.{space} %op_test, %op_at; selp.u32 %op_here, %op_on, 0, %op_test;");
                line!(self, "{} {}", is_in("global"), call(Space::Global, "%op_here", "%op_at"));
                line!(self, "{} cvta.to.shared.u64 %op_lds, %op_at; {within_block}", is_in("shared"));
                line!(self, "{}", call(Space::Lds, "%op_here", "%op_lds"));
            }
        }
        self.start_clock();
    }

    fn load_base(&mut self, base: Option<Token>, is_generic: bool) {
        let Some(base) = base else { return line!(self, "mov.u64 %op_at, 0;") };
        match base.binding {
            Binding::Register { bits: 64, .. } => line!(self, "mov.b64 %op_at, {};", base.text),
            Binding::Register { bits, .. } => line!(self, "cvt.u64.u{bits} %op_at, {};", base.text),
            _ => {
                let name = self.operand(&base, &mut 0);
                line!(self, "mov.u64 %op_at, {name};");
                if let Some(space) = self.window(&base).filter(|_| is_generic) {
                    line!(self, "cvta.{space}.u64 %op_at, %op_at;");
                }
            }
        }
    }
}
