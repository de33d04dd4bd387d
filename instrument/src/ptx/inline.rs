//! Inlines the probes' own functions. The driver's linker compiles each function apart, with a full calling convention.

use std::fmt::Write;

/// Functions from `device/nvidia/`, which have a call or a return on a line of its own, and `.reg` parameters.
/// Of two with one name, the first is used.
pub struct Library<'a>(Vec<Definition<'a>>);

struct Definition<'a> {
    name: &'a str,
    text: &'a str,
    /// Types and names.
    result: Vec<(&'a str, &'a str)>,
    parameters: Vec<(&'a str, &'a str)>,
    body: &'a str,
}

impl<'a> Library<'a> {
    pub fn new(code: &'a str) -> Self {
        Self(code.split("\n.func ").skip(1).filter_map(Definition::parse).collect())
    }

    /// The function `name`, with those that it calls inlined, but for `except`.
    pub fn flattened(&self, name: &str, except: &str) -> String {
        let text = self.0.iter().find(|function| function.name == name).map_or("", |function| function.text);
        format!(".func {}}}\n", self.expand(text, except))
    }

    /// A function `new_name` that does what `name` does, whose first parameter is the mask of the lanes that call it.
    /// With a constant mask, ptxas need not check before each vote that the lanes agree on it. So a whole warp gets a
    /// copy of its own.
    pub fn callable(&self, name: &str, new_name: &str) -> String {
        let Some(function) = self.0.iter().find(|function| function.name == name) else { return String::new() };
        let head = function.text.strip_suffix(function.body).unwrap_or_default().replacen(name, new_name, 1);
        let ([(_, result)], [(_, lanes), others @ ..]) = (&function.result[..], &function.parameters[..]) else {
            return String::new();
        };
        let others: String = others.iter().map(|(_, name)| format!(", {name}")).collect();
        let [whole, part] =
            ["-1", lanes].map(|it| self.expand(&format!("call ({result}), {name}, ({it}{others});"), ""));
        let choice = format!(".reg .pred %op_part; setp.ne.u32 %op_part, {lanes}, -1; @%op_part bra.uni OP_PART;");
        format!(".func {head}{choice}\n{whole}ret;\nOP_PART:\n{part}ret;\n}}\n")
    }

    /// Replaces the calls of the library's functions, but for `except`.
    pub fn expand(&self, code: &str, except: &str) -> String {
        code.lines().map(|line| self.expand_call(line, except).unwrap_or_else(|| format!("{line}\n"))).collect()
    }

    fn expand_call(&self, line: &str, except: &str) -> Option<String> {
        let call = line.trim().strip_prefix("call ")?.strip_suffix(");")?;
        let (result, call) = call.strip_prefix('(').and_then(|call| call.split_once("), ")).unwrap_or(("", call));
        let (name, arguments) = call.split_once(", (")?;
        let function = self.0.iter().find(|function| function.name == name && name != except)?;

        // Values pass through registers in braces of their own, since caller and callee may use the same names.
        let (mut outer, mut inner, mut inner_end, mut outer_end) = Default::default();
        let add = |code: &mut String, text: std::fmt::Arguments| _ = writeln!(code, "{text}");
        for (index, (&(kind, name), argument)) in function.parameters.iter().zip(arguments.split(", ")).enumerate() {
            add(&mut outer, format_args!(".reg {kind} %op_in{index}; mov{kind} %op_in{index}, {argument};"));
            add(&mut inner, format_args!(".reg {kind} {name}; mov{kind} {name}, %op_in{index};"));
        }
        for &(kind, name) in &function.result {
            add(&mut outer, format_args!(".reg {kind} %op_out;"));
            add(&mut inner, format_args!(".reg {kind} {name};"));
            add(&mut inner_end, format_args!("mov{kind} %op_out, {name};"));
            add(&mut outer_end, format_args!("mov{kind} {result}, %op_out;"));
        }
        let body = self.expand(&function.body.replace(" ret;", " bra OP_RETURN;"), except);
        Some(format!("{{\n{outer}{{\n{inner}{body}OP_RETURN:\n{inner_end}}}\n{outer_end}}}\n"))
    }
}

impl<'a> Definition<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = &text[..text.find("\n}")? + 1];
        let (head, body) = text.split_once(")\n{\n")?;
        let (result, head) = head.strip_prefix('(').and_then(|head| head.split_once(") ")).unwrap_or(("", head));
        let (name, parameters) = head.split_once('(')?;
        let registers = |list: &'a str| -> Vec<_> {
            list.split(',').filter_map(|register| register.trim().strip_prefix(".reg ")?.split_once(' ')).collect()
        };
        Some(Self { name, text, result: registers(result), parameters: registers(parameters), body })
    }
}
