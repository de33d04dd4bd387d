//! Writes instructions, and names their results.

use std::fmt::{Arguments, Write};

/// The descriptor's address in a clone, or 0 if its workgroup sends nothing.
pub(super) const ORDERS: &str = "%omniprobe.orders";

pub(super) struct Code {
    pub text: String,
    /// Keeps apart the names of writers that share a function.
    series: char,
    names: u32,
}

impl Code {
    pub fn new(series: char) -> Self {
        Self { text: String::new(), series, names: 0 }
    }

    pub fn line(&mut self, instruction: Arguments) {
        let _ = writeln!(self.text, "  {instruction}");
    }

    pub fn value(&mut self, instruction: Arguments) -> String {
        self.names += 1;
        let name = format!("%omniprobe.{}{}", self.series, self.names);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    /// `orders` in the lanes where `condition` holds, and 0 in the others.
    pub fn only_if(&mut self, condition: &str, orders: &str) -> String {
        self.value(format_args!("select i1 {condition}, i64 {orders}, i64 0"))
    }

    /// Adds to a 64-bit value.
    pub fn advance(&mut self, address: &str, bytes: i64) -> String {
        if bytes == 0 { address.into() } else { self.value(format_args!("add i64 {address}, {bytes}")) }
    }
}

/// Writes an instruction to a [`Code`], and gives the name of its result.
macro_rules! value {
    ($code:expr, $($instruction:tt)*) => { $code.value(format_args!($($instruction)*)) };
}
pub(super) use value;
