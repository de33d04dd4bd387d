//! Events, on which the runtime's threads sleep until the GPU or another thread sets them.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use omniprobe_softgpu::{Error, Host};
use rustc_hash::FxHashMap;

use super::sys::{self, CreateEvent, EventData, SIGNAL_EVENT_LIMIT};
use crate::exit;

const EMPTY_MAILBOX: u64 = u64::MAX;

#[derive(Default)]
pub struct Events {
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    events: FxHashMap<u32, Event>,
    /// One for each signal event. A kernel writes to it before it interrupts.
    mailboxes: &'static [AtomicU64],
}

struct Event {
    signalled: bool,
    auto_reset: bool,
    /// One more than the times it has been set.
    age: u64,
    waiters: u32,
}

impl Host for Events {
    fn set_event(&self, id: u32) {
        self.set(id);
    }

    fn interrupt(&self) {
        self.deliver_mail();
    }

    fn fail(&self, error: Error) {
        let status = if matches!(error, Error::Bug) { exit::INTERNAL_ERROR } else { exit::FAULT };
        exit::stop(status, format_args!("{error}"))
    }
}

impl Events {
    /// # Safety
    /// `page` must have room for every mailbox, and stay mapped until it is replaced or no wave can interrupt.
    pub unsafe fn set_mailbox_page(&self, page: u64) {
        // SAFETY: the caller's promise.
        let mailboxes = unsafe { std::slice::from_raw_parts(page as *const AtomicU64, SIGNAL_EVENT_LIMIT as usize) };
        mailboxes.iter().for_each(|mailbox| mailbox.store(EMPTY_MAILBOX, SeqCst));
        self.table.lock().unwrap().mailboxes = mailboxes;
    }

    pub fn create(&self, request: &mut CreateEvent) -> Result<(), c_int> {
        let events = &mut self.table.lock().unwrap().events;
        let is_signal = request.kind == sys::EVENT_TYPE_SIGNAL;
        let mut ids = if is_signal { 1..SIGNAL_EVENT_LIMIT } else { SIGNAL_EVENT_LIMIT..u32::MAX };
        let id = ids.find(|id| !events.contains_key(id)).ok_or(libc::ENOSPC)?;
        events.insert(id, Event { signalled: false, auto_reset: request.auto_reset != 0, age: 1, waiters: 0 });
        (request.event_id, request.slot, request.trigger_data, request.page) = (id, id, id, is_signal.into());
        Ok(())
    }

    pub fn destroy(&self, id: u32) {
        if self.table.lock().unwrap().events.remove(&id).is_some_and(|event| event.waiters > 0) {
            self.changed.notify_all();
        }
    }

    pub fn set(&self, id: u32) {
        let mut table = self.table.lock().unwrap();
        let Some(event) = table.events.get_mut(&id) else { return };
        let awaited = event.waiters > 0;
        event.age += 1;
        event.signalled = !(event.auto_reset && awaited);
        drop(table);
        if awaited {
            self.changed.notify_all();
        }
    }

    pub fn reset(&self, id: u32) {
        self.table.lock().unwrap().events.entry(id).and_modify(|event| event.signalled = false);
    }

    /// Sets the events whose mailboxes a kernel has written.
    fn deliver_mail(&self) {
        let table = self.table.lock().unwrap();
        let has_mail = |id: &u32| {
            table
                .mailboxes
                .get(*id as usize)
                .is_some_and(|mailbox| mailbox.swap(EMPTY_MAILBOX, SeqCst) != EMPTY_MAILBOX)
        };
        let ids: Vec<_> = table.events.keys().copied().filter(has_mail).collect();
        drop(table);
        ids.into_iter().for_each(|id| self.set(id));
    }

    /// Whether one of the events, or each of them, was set before the time was up.
    pub fn wait(&self, awaited: &mut [EventData], for_all: bool, timeout: Duration) -> Result<bool, c_int> {
        let mut table = self.table.lock().unwrap();
        if awaited.iter().any(|data| !table.events.contains_key(&data.event_id)) {
            return Err(libc::EINVAL);
        }
        // The age at which each event still counts as unset. No event has the age zero.
        let mut unset_ages = Vec::with_capacity(awaited.len());
        for data in awaited.iter() {
            table.events.entry(data.event_id).and_modify(|event| {
                let missed = data.event_id < SIGNAL_EVENT_LIMIT && data.last_age != 0 && data.last_age != event.age;
                unset_ages.push(if event.signalled || missed { 0 } else { event.age });
                event.signalled &= !event.auto_reset;
                event.waiters += 1;
            });
        }
        let done = |table: &Table| {
            let age = |data: &EventData| table.events.get(&data.event_id).map(|event| event.age);
            let mut set = awaited.iter().zip(&unset_ages).map(|(data, &unset)| age(data) != Some(unset));
            if for_all { set.all(|set| set) } else { set.any(|set| set) }
        };
        let (mut table, _) = self.changed.wait_timeout_while(table, timeout, |table| !done(table)).unwrap();
        let done = done(&table);
        for data in awaited {
            table.events.entry(data.event_id).and_modify(|event| {
                event.waiters = event.waiters.saturating_sub(1);
                if done && data.event_id < SIGNAL_EVENT_LIMIT && data.last_age != 0 {
                    data.last_age = event.age;
                }
            });
        }
        Ok(done)
    }
}
