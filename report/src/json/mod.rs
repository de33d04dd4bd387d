//! AMD's JSON layouts that are more than flat rows.

pub(crate) mod memory;

use serde::Serialize;

use crate::label::Label;

#[derive(Serialize)]
struct Process<'a> {
    host: &'a str,
    rank: Option<u32>,
    pid: u32,
}

impl<'a> Process<'a> {
    fn of(label: &Label<'a>) -> Self {
        let process = &label.dispatch.process;
        Self { host: &process.host, rank: process.rank, pid: process.pid }
    }
}

fn to_string(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}
