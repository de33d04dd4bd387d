//! The parts of one instruction.

use super::syntax::{Items, inside, list, offset};
use super::types::take_type;

/// Words that start a constant expression.
const EXPRESSIONS: [&str; 14] = [
    "getelementptr",
    "addrspacecast",
    "bitcast",
    "inttoptr",
    "ptrtoint",
    "ptrtoaddr",
    "trunc",
    "zext",
    "splat",
    "add",
    "sub",
    "mul",
    "xor",
    "shl",
];
const CONSTANTS: [&str; 7] = ["null", "undef", "poison", "true", "false", "zeroinitializer", "none"];

/// Words between an opcode and its first type.
const FLAGS: [&str; 18] = [
    "atomic",
    "volatile",
    "weak",
    "elementwise",
    "inbounds",
    "nuw",
    "nsw",
    "nusw",
    "nonnull",
    "nneg",
    "fast",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
];

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub text: &'a str,
    pub result: Option<&'a str>,
    pub opcode: &'a str,
    /// From the opcode, or the flags after it, to the attachments.
    pub operands: &'a str,
    /// Such as `, !dbg !7, !tbaa !8`.
    pub attachments: &'a str,
}

impl<'a> Instruction<'a> {
    /// Also reads a constant expression, whose operands are in parentheses.
    pub fn parse(text: &'a str) -> Self {
        let mut items = Items(text);
        let result = items.take_if(|item| item.starts_with('%'));
        items.take_if(|item| item == "=");
        items.take_if(|item| matches!(item, "tail" | "musttail" | "notail"));
        let opcode = items.next().unwrap_or(text);
        while items.take_if(|item| FLAGS.contains(&item)).is_some() {}
        let rest = items.0;
        let mut end = rest.len();
        while let Some(item) = items.next() {
            if item == "," && items.0.trim_start().starts_with('!') {
                end = offset(rest, item);
                break;
            }
        }
        let (operands, attachments) = rest.split_at(end);
        let operands = Some(operands.trim()).filter(|group| group.starts_with('(')).map_or(operands, inside);
        Self { text, result, opcode, operands, attachments }
    }

    /// The node attached as `kind`, such as `!dbg`.
    pub fn attachment(&self, kind: &str) -> Option<&'a str> {
        Items(self.attachments).skip_while(|&item| item != kind).nth(1)
    }

    pub fn operand(&self, index: usize) -> Option<Operand<'a>> {
        Operand::parse(list(self.operands).get(index)?)
    }

    pub fn alignment(&self) -> Option<u32> {
        alignment(self.operands)
    }

    pub fn call(&self) -> Option<Call<'a>> {
        if !matches!(self.opcode, "call" | "invoke" | "callbr") {
            return None;
        }
        let items: Vec<&str> = Items(self.operands).collect();
        let at =
            (1..items.len()).rfind(|&at| items[at].starts_with('(') && items[at - 1].starts_with(['@', '%', '"']))?;
        let assembly = items.iter().skip_while(|&&item| item != "asm").find(|item| item.starts_with('"')).copied();
        let before = &self.operands[..offset(self.operands, items[at - 1])];
        Some(Call { before, callee: items[at - 1], arguments: items[at], assembly })
    }

    /// Whether it only tells the debugger something, or tells LLVM the order of uses.
    pub fn is_annotation(&self) -> bool {
        self.opcode.starts_with("#dbg_")
            || self.opcode == "uselistorder"
            || self.opcode == "call" && self.call().is_some_and(|call| call.callee.starts_with("@llvm.dbg."))
    }
}

fn alignment(text: &str) -> Option<u32> {
    Items(text).skip_while(|&item| item != "align").nth(1)?.parse().ok()
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The convention, the result's attributes and its type.
    before: &'a str,
    /// A global, a local, or the constraints of inline assembly.
    pub callee: &'a str,
    /// With their parentheses.
    pub arguments: &'a str,
    pub assembly: Option<&'a str>,
}

impl<'a> Call<'a> {
    /// `None` if one cannot be read.
    pub fn arguments(&self) -> Option<Vec<Operand<'a>>> {
        list(inside(self.arguments)).into_iter().map(Operand::parse).collect()
    }

    pub fn result_type(&self) -> Option<&'a str> {
        last_type(self.before)
    }
}

/// The type that ends `text`.
pub(super) fn last_type(text: &str) -> Option<&str> {
    let items: Vec<&str> = Items(text).collect();
    match items[..] {
        [.., pointer @ "ptr", "addrspace", _] => Some(text[offset(text, pointer)..].trim_end()),
        _ => items.last().copied(),
    }
}

/// A value with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'a> {
    pub of_type: &'a str,
    pub value: &'a str,
    /// What stands between the two.
    pub attributes: &'a str,
}

impl<'a> Operand<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut items = Items(text);
        let of_type = take_type(&mut items)?;
        let rest = items.0;
        loop {
            let first = items.next()?;
            if first == "align" {
                items.next();
                continue;
            }
            if EXPRESSIONS.contains(&first) {
                // `inrange` brings parentheses of its own.
                while !items.next()?.starts_with('(') || items.peek().is_some_and(|item| item.starts_with('(')) {}
            } else if first.starts_with(|c: char| c.is_ascii_alphabetic() || c == '(') && !CONSTANTS.contains(&first) {
                // Newer releases spell floating-point constants as words too.
                if items.peek().is_some() {
                    continue;
                }
            }
            return Some(Self { of_type, value: items.since(rest, first), attributes: &rest[..offset(rest, first)] });
        }
    }

    pub fn alignment(&self) -> Option<u32> {
        alignment(self.attributes)
    }

    pub fn number(&self) -> Option<i64> {
        self.value.parse().ok()
    }
}

impl std::fmt::Display for Operand<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.of_type, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_are_found_among_flags_and_attributes() {
        let pointer = "getelementptr inbounds nuw (i8, ptr addrspace(3) @t, i32 4)";
        let text = format!("store atomic volatile i32 -1, ptr addrspace(3) {pointer} release, align 4, !dbg !7");
        let store = Instruction::parse(&text);
        assert_eq!(store.operand(1).unwrap().to_string(), format!("ptr addrspace(3) {pointer}"));
        assert_eq!((store.alignment(), store.attachment("!dbg")), (Some(4), Some("!7")));
        assert_eq!(Instruction::parse(pointer).operand(1).unwrap().value, "@t");

        let text = "%r = tail call range(i32 0, 9) <2 x i32> @f(ptr align 8 captures(none) %p, i1 false) #3, !a !1";
        let call = Instruction::parse(text).call().unwrap();
        let arguments = call.arguments().unwrap();
        assert_eq!((call.callee, call.result_type()), ("@f", Some("<2 x i32>")));
        assert_eq!((arguments[0].value, arguments[0].alignment(), arguments[1].value), ("%p", Some(8), "false"));
    }
}
