//! Finds the processes that may still connect: those that were started with the daemon's address.
//!
//! A script can leave a job in the background that launches its first kernel after the script has ended. Adopting such
//! orphans would change what they see as their parent, so they are looked for in `/proc`.

use std::fs;

use omniprobe_transport::control::{Address, SOCKET_VARIABLE};

/// Each as `sleep (pid 7)`.
pub fn find(address: &Address) -> Vec<String> {
    let variable = format!("{SOCKET_VARIABLE}={}", address.0);
    // One look can miss a process that is in the middle of an `exec`, or that forks and leaves meanwhile.
    (0..3).map(|_| look(variable.as_bytes())).find(|found| !found.is_empty()).unwrap_or_default()
}

fn look(variable: &[u8]) -> Vec<String> {
    let Some((_, daemon_started)) = name_and_start(std::process::id()) else { return Vec::new() };
    let pids =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let describe = |pid: u32| {
        // Reading an older process's variables is of no use, and can block if that process is stuck.
        let (name, _) = name_and_start(pid).filter(|&(_, started)| started >= daemon_started)?;
        let variables = fs::read(format!("/proc/{pid}/environ")).ok()?;
        variables.split(|&byte| byte == 0).any(|entry| entry == variable).then(|| format!("{name} (pid {pid})"))
    };
    pids.filter_map(describe).collect()
}

fn name_and_start(pid: u32) -> Option<(String, u64)> {
    /// Counted from the field after the name.
    const START_FIELD: usize = 19;
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.into(), fields.split(' ').nth(START_FIELD)?.parse().ok()?))
}

/// The first few of them, for a message.
pub fn list(stragglers: &[String]) -> String {
    const MOST: usize = 3;
    match stragglers.split_at_checked(MOST) {
        Some((first, others)) if !others.is_empty() => format!("{} and {} more", first.join(", "), others.len()),
        _ => stragglers.join(", "),
    }
}
