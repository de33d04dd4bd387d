//! A shadow run: interprets some workgroups of a dispatch that a card is about to run, in a process of its own.
//!
//! The preload holds the program's queue and gives the [`Order`]s. `memory` fetches the program's pages from it as waves
//! touch them. `sample` says which workgroups come first, and `run` interprets them until the budget is spent, noting
//! their `writes`. Once the card has run the kernel, `check` compares those with its memory. Only then does `publish`
//! send the records, so a run that fails leaves nothing behind.

#![deny(missing_docs)]

mod check;
mod memory;
mod publish;
mod run;
mod sample;
mod writes;

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context, bail};
use omniprobe_transport::ring::RingSet;
use omniprobe_transport::shadow::{Answer, Order};

use crate::memory::Memory;

/// Follows the orders that come over `socket`, until it closes. The memory that it takes is never given back.
pub fn serve(socket: UnixStream, threads: usize) {
    let memory = Arc::new(Memory::new(socket));
    if let Err(why) = follow_orders(&memory, threads) {
        // If the preload has hung up, it has given the user a reason of its own.
        let _ = memory.link().send(&Answer::Failed(format!("{why:#}")), &[], None);
    }
}

fn follow_orders(memory: &Arc<Memory>, threads: usize) -> anyhow::Result<()> {
    let Order::Run(job) = memory.link().receive()? else { bail!("its first order was not to run") };
    let (sample, writes) = run::run(&job, memory, threads)?;
    let mut answer = Answer::Ran { sample_every: sample.every };
    loop {
        memory.link().send(&answer, &[], None)?;
        let order = memory.link().receive()?;
        answer = match order {
            Order::Run(_) => bail!("it was told twice to run"),
            Order::Check => Answer::Checked(check::check(memory, &writes, &job.floats)?),
            Order::Publish { geometry, mut heads, tag } => {
                let rings = RingSet::open(memory.link().descriptor().context("no rings came")?, geometry)?;
                let is_whole = publish::publish(&sample.workgroups, &rings, &mut heads, tag);
                Answer::Published(heads, is_whole)
            }
        };
    }
}
