//! A place for one resident workgroup of a dispatch. When a workgroup ends, the next one takes its waves and LDS.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use omniprobe_isa::{Interpreter, LANES, Lds, Pause, Wave};

use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::observation::Recorder;

/// Instructions that a wave runs before the others of its workgroup get a turn.
const WAVE_TURN: u64 = 4_000;
/// The same under observation, where a turn's records may have to wait in memory.
const OBSERVED_WAVE_TURN: u64 = 500;
/// Instructions that a workgroup runs before other workgroups and queues get a turn.
const WORKGROUP_TURN: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    AtBarrier,
    /// Until the dispatch has seen this many arrivals.
    AtGridBarrier(u64),
    Ended,
}

/// How a workgroup's turn ended.
#[derive(PartialEq, Eq)]
pub enum Turn {
    Preempted,
    /// All its waves wait for somebody else.
    Slept {
        instructions: u64,
    },
    /// Its last workgroup has ended, and the place is given up.
    Finished,
}

pub struct Workgroup {
    pub dispatch: Arc<Dispatch>,
    id: [u32; 3],
    start_tick: u64,
    /// There may be more of these than the workgroup uses.
    waves: Vec<Wave>,
    states: Vec<State>,
    lds: Lds,
    /// The packed work-item ids of each wave, and the size of the workgroup that they are for.
    work_items: (Vec<[u32; LANES]>, [u32; 3]),
    sgprs: Vec<u32>,
    recorder: Option<Recorder>,
}

impl Workgroup {
    /// Takes what it can from `spare_waves`, to save making them.
    pub fn new(dispatch: Arc<Dispatch>, spare_waves: &mut Vec<Wave>) -> Self {
        let waves = spare_waves.split_off(spare_waves.len().saturating_sub(dispatch.waves_per_workgroup() as usize));
        let lds = Lds::new(dispatch.packet.lds_bytes);
        let recorder = dispatch.observation.clone().map(Recorder::new);
        let (id, start_tick, states, work_items, sgprs) = Default::default();
        Self { dispatch, id, start_tick, waves, states, lds, work_items, sgprs, recorder }
    }

    pub fn into_waves(self) -> Vec<Wave> {
        self.waves
    }

    /// Takes one turn. It calls `interrupt` when a wave sends one.
    pub fn run(&mut self, gpu: &Gpu, interpreter: &mut Interpreter, interrupt: &dyn Fn()) -> Result<Turn, Error> {
        interpreter.set_watcher(self.dispatch.watch.clone().map(|watch| watch as _));
        let was_parked = !self.states.is_empty();
        let (mut instructions, mut earlier_instructions) = (0, 0);
        let turn = loop {
            if self.dispatch.cancelled.load(Relaxed) {
                break Turn::Finished;
            }
            if !self.recorder.as_mut().is_none_or(Recorder::publish) {
                break Turn::Slept { instructions };
            }
            if self.states.iter().all(|&state| state == State::Ended) {
                self.account_for_end(gpu);
                // Ending the turn here parks nothing for later workgroups to wait on, and lets the parked ones drain.
                if was_parked || instructions >= WORKGROUP_TURN {
                    break Turn::Finished;
                }
                let Some(number) = self.dispatch.claim_workgroup() else { break Turn::Finished };
                self.start(gpu, number);
                earlier_instructions = instructions;
            }
            if instructions - earlier_instructions >= WORKGROUP_TURN {
                break Turn::Preempted;
            }
            if !self.run_each_wave(gpu, interpreter, interrupt, &mut instructions)? {
                break Turn::Slept { instructions };
            }
        };
        self.dispatch.instructions.fetch_add(instructions, Relaxed);
        Ok(turn)
    }

    /// Says whether any wave did something other than sleep.
    fn run_each_wave(
        &mut self,
        gpu: &Gpu,
        interpreter: &mut Interpreter,
        interrupt: &dyn Fn(),
        instructions: &mut u64,
    ) -> Result<bool, Error> {
        for state in &mut self.states {
            if matches!(*state, State::AtGridBarrier(full) if self.dispatch.arrivals.load(SeqCst) >= full) {
                *state = State::Ready;
            }
        }
        let mut awake = false;
        let waves = self.waves.iter_mut().zip(&mut self.states).enumerate();
        for (index, (wave, state)) in waves.filter(|(_, (_, state))| **state == State::Ready) {
            let before = wave.clock;
            let observer = self.recorder.as_mut().and_then(|recorder| recorder.for_wave(index));
            let turn = if observer.is_some() { OBSERVED_WAVE_TURN } else { WAVE_TURN };
            let pause = interpreter.run(wave, &mut self.lds, turn, observer);
            // Publishing before a fault is passed on lets the access that faults be reported too.
            self.recorder.as_mut().map(Recorder::publish);
            let pause = pause.map_err(|fault| {
                let Dispatch { kernel_object, code_start, watch, .. } = &*self.dispatch;
                let error = Error::in_kernel(&gpu.memory, *kernel_object, *code_start, self.id, fault);
                watch.iter().for_each(|watch| watch.watcher.fault(&error));
                error
            })?;
            *instructions += wave.clock - before;
            awake |= pause != Pause::Sleep;
            match pause {
                Pause::Barrier => *state = State::AtBarrier,
                Pause::GridBarrier(waves) => {
                    let arrivals = self.dispatch.arrivals.fetch_add(1, SeqCst) + 1;
                    *state = State::AtGridBarrier(arrivals.next_multiple_of(waves.into()));
                }
                Pause::End => *state = State::Ended,
                Pause::Interrupt => interrupt(),
                Pause::Preempted | Pause::Sleep => {}
            }
        }
        if self.states.iter().all(|state| matches!(state, State::AtBarrier | State::Ended)) {
            self.states.iter_mut().filter(|state| **state == State::AtBarrier).for_each(|state| *state = State::Ready);
        }
        Ok(awake)
    }

    fn account_for_end(&self, gpu: &Gpu) {
        if let Some(last_tick) = self.waves[..self.states.len()].iter().map(|wave| wave.clock).max() {
            gpu.clock.pass_workgroup(last_tick - self.start_tick);
            self.dispatch.last_tick.fetch_max(last_tick, Relaxed);
        }
    }

    fn start(&mut self, gpu: &Gpu, number: u64) {
        let (dispatch, start) = (&self.dispatch, &self.dispatch.start);
        self.id = dispatch.workgroup_id(number);
        self.start_tick = gpu.clock.ticks();
        self.recorder.iter_mut().for_each(|recorder| recorder.start_workgroup(number, self.id));
        let size = dispatch.workgroup_size(self.id);
        if self.work_items.1 != size {
            self.work_items = (start.work_item_ids(size), size);
        }
        let (count, lanes) = (self.work_items.0.len(), size.iter().product::<u32>());
        self.waves.resize_with(self.waves.len().max(count), Wave::default);
        self.states.clear();
        self.states.resize(count, State::Ready);
        for ((index, wave), ids) in (0..).zip(&mut self.waves).zip(&self.work_items.0) {
            let exec = u64::MAX >> (u64::BITS - start.lanes.min(lanes - index * start.lanes));
            start.sgprs(&mut self.sgprs, self.id, index, count as u32);
            wave.set_lanes(start.lanes);
            wave.start(dispatch.entry, exec, &self.sgprs, ids);
            (wave.clock, wave.mode) = (self.start_tick, start.mode);
            wave.hardware_id = start.hardware_id(number, index, count as u32);
        }
    }
}
