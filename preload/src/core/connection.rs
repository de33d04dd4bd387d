//! This process's one [`Client`]: how it is made on first use, forgotten after a fork, and ended at exit.

use std::io;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Once, OnceLock};

use omniprobe_transport::control::{Address, SOCKET_VARIABLE};

use super::client::Client;
use super::guard::warn;
use super::standalone;

/// A pointer, not a plain static, so that the child of a fork can start afresh whatever its parent was doing.
static CURRENT: AtomicPtr<OnceLock<Option<Client>>> = AtomicPtr::new(std::ptr::null_mut());

/// This process's client, made on first use. `None` if there is no daemon, which the user has then been told.
pub fn client() -> Option<&'static Client> {
    static WATCH_FORKS: Once = Once::new();
    // SAFETY: the handler is a plain function that lives as long as the process.
    WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) });
    if CURRENT.load(Ordering::Acquire).is_null() {
        let fresh = Box::into_raw(Box::default());
        let _ = CURRENT.compare_exchange(std::ptr::null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire);
    }
    let connect = || connect().inspect_err(|error| warn(&format!("{error}; kernels run unchanged"))).ok();
    let client = current()?.get_or_init(connect).as_ref()?;
    client.start_watching();
    Some(client)
}

fn connect() -> io::Result<Client> {
    let address = match std::env::var(SOCKET_VARIABLE) {
        Ok(address) => Address(address),
        Err(_) => standalone::start_daemon()?,
    };
    Client::connect(&address).map_err(|error| {
        io::Error::other(format!("no daemon answers at {} ({error}); start `omniprobe daemon`", address.0))
    })
}

fn existing_client() -> Option<&'static Client> {
    current()?.get()?.as_ref()
}

fn current() -> Option<&'static OnceLock<Option<Client>>> {
    // SAFETY: the pointer is null or comes from a box that is never freed.
    unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
}

extern "C" fn forget_in_child() {
    if let Some(client) = existing_client() {
        client.leave_to_parent();
    }
    CURRENT.store(std::ptr::null_mut(), Ordering::Release);
}

/// Destructors run after every `atexit` handler, so the vendors' modules have sent their last messages.
#[used]
#[unsafe(link_section = ".fini_array")]
static WAIT_FOR_REPORT: extern "C" fn() = wait_for_report;

extern "C" fn wait_for_report() {
    if let Some(client) = existing_client() {
        client.selection().missed_steps().into_iter().for_each(|notice| client.notice(notice));
    }
    let Some(daemon) = standalone::take_daemon() else { return };
    // A daemon that was given up on may never end.
    if existing_client().is_some_and(Client::hang_up) {
        daemon.finish();
    }
}
