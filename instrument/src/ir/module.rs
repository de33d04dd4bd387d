//! A module's functions, variables, types, attributes and metadata.

use rustc_hash::FxHashMap;

use super::instruction::last_type;
use super::syntax::{Items, Tokens, inside, list, name, nesting, offset, statements};
use super::types::take_type;
use super::{DebugInfo, Instruction, Types};

const MAX_BYTES: usize = 2 << 30;
const MAX_NESTING: isize = 256;
const LINKAGES: [&str; 10] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
    "external",
];

/// Why text is not LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the IR: {cause}")]
pub struct ParseError {
    pub line: usize,
    pub cause: &'static str,
}

/// A definition or a declaration.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub name: String,
    /// Between `define` and the name: linkage, convention and result.
    pub prefix: &'a str,
    /// Without the parentheses.
    pub parameters: &'a str,
    /// Between the parameters and the body.
    pub suffix: &'a str,
    /// Without the braces.
    pub body: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Block<'a> {
    /// With its colon. The first block may have none.
    pub label: &'a str,
    pub instructions: Vec<Instruction<'a>>,
}

impl<'a> Function<'a> {
    fn parse(statement: &'a str) -> Option<Self> {
        let mut items = Items(statement);
        let defined = items.next()? == "define";
        let prefix = items.0;
        let token = items.find(|item| item.starts_with('@'))?;
        let parameters = inside(items.take_if(|item| item.starts_with('('))?);
        let mut suffix = items.0;
        let body = if defined { Some(items.last().filter(|body| body.starts_with('{'))?) } else { None };
        if let Some(body) = body {
            suffix = &suffix[..offset(suffix, body)];
        }
        let prefix = &prefix[..offset(prefix, token)];
        Some(Self { name: name(token), prefix, parameters, suffix, body: body.map(inside) })
    }

    pub fn is_kernel(&self) -> bool {
        Items(self.prefix).any(|item| item == "amdgpu_kernel")
    }

    pub fn linkage(&self) -> &'a str {
        Items(self.prefix).find(|item| LINKAGES.contains(item)).unwrap_or("external")
    }

    /// The prefix without linkage and visibility.
    pub fn signature(&self) -> &'a str {
        let mut items = Items(self.prefix);
        let reach = ["dso_local", "dso_preemptable", "default", "hidden", "protected"];
        while items.take_if(|item| LINKAGES.contains(&item) || reach.contains(&item) || item.starts_with('!')).is_some()
        {
        }
        items.0.trim()
    }

    pub fn result_type(&self) -> &'a str {
        last_type(self.prefix).unwrap_or("void")
    }

    pub fn is_variadic(&self) -> bool {
        list(self.parameters).last() == Some(&"...")
    }

    pub fn blocks(&self) -> Vec<Block<'a>> {
        let mut blocks: Vec<Block> = Vec::new();
        for statement in statements(self.body.unwrap_or_default()) {
            if statement.ends_with(':') {
                blocks.push(Block { label: statement, instructions: Vec::new() });
                continue;
            }
            let instruction = Instruction::parse(statement);
            match blocks.last_mut() {
                _ if instruction.is_annotation() => {}
                Some(block) => block.instructions.push(instruction),
                None => blocks.push(Block { label: "", instructions: vec![instruction] }),
            }
        }
        blocks
    }
}

#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub statement: &'a str,
    pub address_space: u32,
    pub of_type: &'a str,
    /// `None` for a declaration.
    pub initializer: Option<&'a str>,
}

impl<'a> Variable<'a> {
    fn parse(statement: &'a str) -> Option<Self> {
        let (mut items, mut address_space) = (Items(statement), 0);
        loop {
            match items.next()? {
                "addrspace" => address_space = inside(items.next()?).trim().parse().ok()?,
                "global" | "constant" => break,
                _ => {}
            }
        }
        let of_type = take_type(&mut items)?;
        Some(Self { statement, address_space, of_type, initializer: items.take_if(|item| item != ",") })
    }
}

#[derive(Default)]
pub struct Module<'a> {
    pub triple: String,
    pub functions: Vec<Function<'a>>,
    function_indices: FxHashMap<String, usize>,
    pub variables: FxHashMap<String, Variable<'a>>,
    /// Each alias's target.
    aliases: FxHashMap<String, String>,
    pub types: Types<'a>,
    /// By token, such as `#3`, and without the braces.
    pub attribute_groups: FxHashMap<&'a str, &'a str>,
    pub debug: DebugInfo<'a>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Result<Self, ParseError> {
        let refuse =
            |place: &str, cause| ParseError { line: 1 + text[..offset(text, place)].matches('\n').count(), cause };
        if text.len() > MAX_BYTES {
            return Err(refuse(text, "a module may have 2 GiB of text at most"));
        }
        check_brackets(text).map_err(|(place, cause)| refuse(place, cause))?;

        let mut module = Self::default();
        for statement in statements(text) {
            let mut items = Items(statement);
            let Some(first) = items.next() else { continue };
            if matches!(first, "define" | "declare") {
                let function =
                    Function::parse(statement).ok_or_else(|| refuse(first, "this function cannot be read"))?;
                module.function_indices.insert(function.name.clone(), module.functions.len());
                module.functions.push(function);
                continue;
            }
            match (first, items.next()) {
                ("target", Some("triple")) => module.triple = items.last().map(name).unwrap_or_default(),
                ("attributes", Some(group)) => {
                    module.attribute_groups.extend(items.last().map(|set| (group, inside(set))))
                }
                (_, Some("=")) if first.starts_with('!') => _ = module.debug.nodes.insert(first, items.0),
                (_, Some("=")) if first.starts_with('%') => {
                    module.types.named.extend(items.last().map(|body| (first, body)))
                }
                (_, Some("=")) if first.starts_with('@') => match Variable::parse(statement) {
                    Some(variable) => _ = module.variables.insert(name(first), variable),
                    None => module
                        .aliases
                        .extend(items.find(|item| item.starts_with('@')).map(|to| (name(first), name(to)))),
                },
                _ => {}
            }
        }
        Ok(module)
    }

    /// The index of a function, which may be named through an alias.
    pub fn function(&self, name: &str) -> Option<usize> {
        self.function_indices.get(self.aliases.get(name).map_or(name, String::as_str)).copied()
    }

    /// The other names of a function.
    pub fn aliases_of(&self, name: &str) -> Vec<&str> {
        let mut aliases: Vec<_> =
            self.aliases.iter().filter(|(_, to)| *to == name).map(|(alias, _)| &**alias).collect();
        aliases.sort_unstable();
        aliases
    }

    /// The value of a string attribute, such as `"target-cpu"`, with its quotes.
    pub fn attribute(&self, function: &Function<'a>, key: &str) -> Option<&'a str> {
        let groups = Items(function.suffix).filter_map(|item| self.attribute_groups.get(item).copied());
        groups.chain([function.suffix]).find_map(|set| Items(set).skip_while(|&item| item != key).nth(2))
    }
}

/// With this done, every group that is cut from the text is closed, and recursion over groups is bounded.
fn check_brackets(text: &str) -> Result<(), (&str, &'static str)> {
    let mut open = Vec::new();
    for token in Tokens(text) {
        if token.matches('"').count() == 1 {
            return Err((token, "this string does not end"));
        }
        match nesting(token) {
            1 if open.len() as isize == MAX_NESTING => return Err((token, "brackets are nested too deeply")),
            1 => open.push(token),
            -1 if !matches!(
                (open.pop(), token),
                (Some("("), ")") | (Some("["), "]") | (Some("{"), "}") | (Some("<"), ">")
            ) =>
            {
                return Err((token, "this bracket closes nothing"));
            }
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |token| Err((token, "this bracket is not closed")))
}
