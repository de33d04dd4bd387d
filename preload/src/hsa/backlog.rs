//! Keeps a queue's packets back until the hardware's queue has room for them.
//!
//! An intercepted queue is two queues: the program writes to one, and the runtime copies what we pass on into the
//! hardware's. If that one ever fills, ROCr 7.2 overruns a buffer on the heap, and older releases can lose a wake-up.
//!
//! So the launching thread waits here for room. It cannot wait for ever, because the kernel at the head may be waiting
//! for that very thread, which would have gone on if we had added no packets. When the queue stands still, the packets
//! stay in the backlog, and a thread of ours writes them to the hardware's queue later.

use std::collections::VecDeque;
use std::sync::{Mutex, TryLockError};
use std::time::{Duration, Instant};

use super::sys::Packet;
use crate::core::guard::lock;

/// The most packets that one packet of the program's becomes.
pub const MOST_PACKETS: usize = 3;
/// How long the queue may stand still before the launching thread goes on.
const PATIENCE: Duration = Duration::from_millis(200);
const WAIT_INTERVAL: Duration = Duration::from_micros(100);

/// The queue that the GPU reads.
pub trait HardwareQueue {
    /// How many packets it can hold.
    fn capacity(&self) -> u64;
    /// How many packets the GPU has taken from it, and how many have been put into it.
    fn indices(&self) -> (u64, u64);
    /// Adds a packet, unseen by the runtime and by other tools. There must be room.
    fn push(&self, packet: &Packet);
}

#[derive(Default)]
pub struct Backlog(Mutex<State>);

#[derive(Default)]
struct State {
    packets: VecDeque<Packet>,
    /// The GPU's place in the queue when a launch last found no room, and since when it has been there.
    stalled: Option<(u64, Instant)>,
}

impl Backlog {
    /// Passes `packets` to `write`, after all earlier ones and as room allows. Says whether any are left for
    /// [`Self::drain`].
    pub fn submit(&self, hardware: &impl HardwareQueue, packets: &[Packet], mut write: impl FnMut(&[Packet])) -> bool {
        let mut state = lock(&self.0);
        state.packets.extend(packets);
        loop {
            state.pass_on(hardware, &mut write);
            if state.packets.is_empty() {
                return false;
            }
            // With this many of its own packets outstanding, the program would have had to wait without us too.
            let program_would_wait = state.packets.len() >= MOST_PACKETS * hardware.capacity() as usize;
            if state.stands_still(hardware) && !program_would_wait {
                return true;
            }
            std::thread::sleep(WAIT_INTERVAL);
        }
    }

    /// Whether a launch is passing its packets on, or waiting to.
    pub fn is_busy(&self) -> bool {
        matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Moves what fits to the hardware's queue, and says whether packets may be left.
    pub fn drain(&self, hardware: &impl HardwareQueue) -> bool {
        // A launch that holds the lock may wait long, and moves the packets itself.
        let Ok(mut state) = self.0.try_lock() else { return true };
        state.pass_on(hardware, |packets| packets.iter().for_each(|packet| hardware.push(packet)));
        !state.packets.is_empty()
    }
}

impl State {
    /// Another tool may add packets of its own to those that we write, so half the queue is left free, and packets go
    /// in small batches.
    fn pass_on(&mut self, hardware: &impl HardwareQueue, mut write: impl FnMut(&[Packet])) {
        while !self.packets.is_empty() {
            let (taken, put) = hardware.indices();
            let room = (hardware.capacity() / 2).saturating_sub(put.saturating_sub(taken));
            let oldest = self.packets.as_slices().0;
            let count = oldest.len().min(room.min(hardware.capacity().div_ceil(16)) as usize);
            if count == 0 {
                return;
            }
            write(&oldest[..count]);
            self.packets.drain(..count);
        }
    }

    fn stands_still(&mut self, hardware: &impl HardwareQueue) -> bool {
        let (taken, _) = hardware.indices();
        self.stalled.take_if(|(place, _)| *place != taken);
        let (_, since) = self.stalled.get_or_insert_with(|| (taken, Instant::now()));
        since.elapsed() >= PATIENCE
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::*;

    /// It takes `pace` packets whenever it is looked at. Packets are told apart by their signals.
    #[derive(Default)]
    struct Gpu {
        pace: Cell<u64>,
        taken: Cell<u64>,
        packets: RefCell<Vec<u64>>,
    }

    impl HardwareQueue for Gpu {
        fn capacity(&self) -> u64 {
            64
        }

        fn indices(&self) -> (u64, u64) {
            let put = self.packets.borrow().len() as u64;
            self.taken.set(put.min(self.taken.get() + self.pace.get()));
            (self.taken.get(), put)
        }

        fn push(&self, packet: &Packet) {
            self.packets.borrow_mut().push(packet.completion_signal);
            assert!(self.packets.borrow().len() as u64 - self.taken.get() <= 32, "the queue is over half full");
        }
    }

    fn submit(backlog: &Backlog, gpu: &Gpu, numbers: std::ops::Range<u64>) -> bool {
        let packets: Vec<_> = numbers.map(|number| Packet::barrier(0, number)).collect();
        backlog.submit(gpu, &packets, |packets| packets.iter().for_each(|packet| gpu.push(packet)))
    }

    #[test]
    fn a_launch_waits_for_room_while_the_queue_moves() {
        let (backlog, gpu) = (Backlog::default(), Gpu { pace: 1.into(), ..Gpu::default() });
        assert!(!submit(&backlog, &gpu, 0..500));
        assert_eq!(*gpu.packets.borrow(), Vec::from_iter(0..500));
    }

    #[test]
    fn launches_go_on_past_a_queue_that_stands_still_and_keep_their_order() {
        let (backlog, gpu) = (Backlog::default(), Gpu::default());
        let left: Vec<_> = (0..64).map(|launch| submit(&backlog, &gpu, launch * 3..launch * 3 + 3)).collect();
        assert_eq!(left, [[false; 10].as_slice(), &[true; 54]].concat());
        assert!(backlog.drain(&gpu));

        gpu.taken.set(10);
        assert!(backlog.drain(&gpu));
        assert_eq!(gpu.packets.borrow().len(), 42);

        gpu.pace.set(1);
        assert!(!submit(&backlog, &gpu, 192..200));
        assert_eq!(*gpu.packets.borrow(), Vec::from_iter(0..200));
    }
}
