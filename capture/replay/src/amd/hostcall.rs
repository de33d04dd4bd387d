//! Answers a kernel that calls the host, as `printf`, `assert` and `malloc` do. It would wait for ever otherwise.
//!
//! The kernel takes a packet from a stack of free ones, fills it in, pushes it on a stack of ready ones, and spins
//! until the host clears a flag. Every call is answered with zeros, so text is dropped and allocations fail.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use super::Agent;

/// More than the waves that any GPU holds at once. A kernel does not check that one is free.
const PACKETS: u64 = 1 << 14;
const HEADER_BYTES: u64 = 24;
/// Eight words for each of 64 lanes.
const PAYLOAD_BYTES: u64 = 4096;
// The buffer's fields, and where this one has its parts.
const READY_STACK: u64 = 32;
const DOORBELL: u64 = 64;
const HEADERS: u64 = 4096;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_BYTES;
// A header's fields, after its link.
const SERVICE: u64 = 16;
const CONTROL: u64 = 20;
const SERVICE_PRINTF: u32 = 2;

pub struct Hostcalls {
    pub buffer: u64,
    printed: AtomicBool,
    asked_for_more: AtomicBool,
}

impl Hostcalls {
    pub fn new(agent: &mut dyn Agent) -> anyhow::Result<Self> {
        let buffer = agent.share((PAYLOADS + PACKETS * PAYLOAD_BYTES) as usize)?;
        let calls = Self { buffer, printed: false.into(), asked_for_more: false.into() };
        // The doorbell is a signal with no mailbox, so that ringing it interrupts nobody.
        let fields = [buffer + HEADERS, buffer + PAYLOADS, buffer + DOORBELL, PACKETS - 1, 0, PACKETS - 1];
        (0..).step_by(8).zip(fields).for_each(|(offset, value)| calls.word(offset).store(value, SeqCst));
        // Packet 0 is left out, since a link of 0 ends a stack.
        (1..PACKETS).for_each(|index| calls.word(HEADERS + index * HEADER_BYTES).store(index - 1, SeqCst));
        Ok(calls)
    }

    /// Answers calls for as long as `kernel` runs.
    pub fn serve_during<T>(&self, kernel: impl FnOnce() -> T) -> T {
        let (running, ended) = std::sync::mpsc::channel::<()>();
        let is_running = move || {
            ended
                .recv_timeout(Duration::from_micros(200))
                .is_err_and(|it| it == std::sync::mpsc::RecvTimeoutError::Timeout)
        };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while is_running() {
                    self.answer_all();
                }
            });
            let _running = running;
            kernel()
        })
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            (&self.printed, "the kernel printed, and a replay drops that text"),
            (&self.asked_for_more, "the kernel asked the host for memory or a service, which a replay cannot give"),
        ];
        notes.into_iter().filter(|(happened, _)| happened.load(SeqCst)).map(|(_, note)| note.into())
    }

    fn answer_all(&self) {
        let mut link = self.word(READY_STACK).swap(0, SeqCst);
        // A wild kernel may have tied the links in a circle.
        for _ in 0..PACKETS {
            if link == 0 {
                return;
            }
            let (header, payload) =
                (HEADERS + link % PACKETS * HEADER_BYTES, PAYLOADS + link % PACKETS * PAYLOAD_BYTES);
            link = self.word(header).load(SeqCst);
            let is_print = self.half_word(header + SERVICE).load(SeqCst) == SERVICE_PRINTF;
            if is_print { &self.printed } else { &self.asked_for_more }.store(true, SeqCst);
            (payload..payload + PAYLOAD_BYTES).step_by(8).for_each(|offset| self.word(offset).store(0, SeqCst));
            self.half_word(header + CONTROL).store(0, SeqCst);
        }
    }

    fn word(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: every offset is an aligned one within the buffer, which lasts as long as the process.
        unsafe { AtomicU64::from_ptr((self.buffer + offset) as _) }
    }

    fn half_word(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: as for a word.
        unsafe { AtomicU32::from_ptr((self.buffer + offset) as _) }
    }
}
