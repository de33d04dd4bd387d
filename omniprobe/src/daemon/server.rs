//! Accepts connections, and decides when the daemon's work is over.

use std::rc::Rc;
use std::time::Duration;

use omniprobe_transport::control::same_user;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::lifeline::{self, Lifeline};
use super::shared::Shared;
use super::socket::Listener;
use super::{connection, stragglers};
use crate::message::say;
use crate::signals::Signals;

/// How long programs get to leave by themselves after the daemon is told to stop: they usually got the signal too.
const GRACE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(250);
/// How often to look whether the processes that the program left behind have gone. Most go at once.
const STRAGGLER_TICK: Duration = Duration::from_millis(20);

/// After the last process has left, others that the program started get `linger` in which to connect.
pub async fn run<R: Send + 'static>(
    listener: Listener,
    lifeline: Option<Lifeline>,
    linger: Duration,
    shared: Rc<Shared<R>>,
) -> anyhow::Result<()> {
    let mut signals = Signals::catch()?;
    let incoming = tokio::net::UnixListener::from_std(listener.socket.try_clone()?)?;
    let lifeline = lifeline.map(|lifeline| lifeline.announce(&listener.address)).transpose()?;
    let (cut_off, is_cut_off) = watch::channel(false);
    let mut connections = JoinSet::new();
    let mut ticks = tokio::time::interval(TICK);
    let (mut released, mut deadline, mut told) = (None::<Instant>, None::<Instant>, false);

    let (mut accepted, mut last_left, mut told_of_stragglers) = (None, Instant::now(), false);
    loop {
        let may_end = connections.is_empty() && (released.is_some() || deadline.is_some());
        let stragglers = if may_end && released.is_some() { stragglers::find(&listener.address) } else { Vec::new() };
        // A program may have connected just before the last one left, so this comes before the test for the end.
        while let Some(stream) = accepted.take().or_else(|| Some(listener.socket.accept().ok()?.0)) {
            if same_user(&stream) {
                connections.spawn_local(connection::serve(stream, shared.clone(), is_cut_off.clone()));
            }
        }
        if may_end && connections.is_empty() {
            let (mut tally, waited) = (shared.tally.borrow_mut(), last_left.elapsed());
            tally.hide_progress();
            if stragglers.is_empty() {
                return Ok(());
            } else if deadline.is_some() || waited >= linger {
                tally.leave_running(&stragglers::list(&stragglers));
                return Ok(());
            } else if waited > TICK * 4 && !std::mem::replace(&mut told_of_stragglers, true) {
                let (seconds, names) = (linger.as_secs_f32(), stragglers::list(&stragglers));
                say(format_args!(
                    "waiting up to {seconds} s (--linger) for kernels from {names}; Ctrl-C ends the wait"
                ));
            }
        }
        tokio::select! {
            // After an error, such as too many open files, the next tick tries again.
            Ok((stream, _)) = incoming.accept() => accepted = stream.into_std().ok(),
            Some(ended) = connections.join_next() => {
                last_left = Instant::now();
                if let Err(error) = ended {
                    shared.tally.borrow_mut().lose(format!("the daemon failed while it served a process ({error})"));
                }
            }
            fatal_signal = lifeline::closed(lifeline.as_ref()), if released.is_none() => {
                (released, last_left) = (Some(Instant::now()), Instant::now());
                if let Some(signal) = fatal_signal {
                    shared.tally.borrow_mut().lose(format!("the program was ended by signal {signal}"));
                }
            }
            () = tokio::time::sleep(STRAGGLER_TICK), if may_end => {}
            signal = signals.next() => {
                // Under a launcher, Ctrl-C is the program's business.
                let stops = signal == libc::SIGTERM || lifeline.is_none() && [libc::SIGINT, libc::SIGHUP].contains(&signal);
                if stops && deadline.is_some() && lifeline.is_none() {
                    std::process::exit(128 + signal);
                }
                deadline = deadline.or(stops.then(|| Instant::now() + GRACE));
                let _ = lifeline.as_ref().map(|lifeline| lifeline.try_write(&[signal as u8]));
            }
            now = ticks.tick() => {
                shared.tally.borrow_mut().show_progress(shared.drains.bytes_read());
                if deadline.is_some_and(|deadline| now >= deadline) {
                    cut_off.send_replace(true);
                } else if !told && !connections.is_empty() && released.is_some_and(|released| now > released + GRACE) {
                    told = true;
                    say(format_args!("waiting for {} more of the program's processes; Ctrl-C ends the wait", connections.len()));
                }
            }
        }
    }
}
