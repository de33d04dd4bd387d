//! Names each address as the kernel's author would: by the argument that points at it, or by its variable.

use std::ops::Range;

use omniprobe_capture::{AllocationKind, Description, Symbol};
use omniprobe_codeobj::{base_name, demangle};

use super::element::ElementType;

#[derive(Clone, Debug, Default)]
pub struct Buffer {
    /// Its first element is at the start.
    pub range: Range<u64>,
    pub label: String,
    /// What `--type` and `--ignore` may call it.
    pub names: Vec<String>,
    pub element: Option<ElementType>,
    /// Whether an argument points at it that is not declared `const`.
    pub may_be_output: bool,
}

impl Buffer {
    pub fn of_variable(variable: &Symbol) -> Self {
        let (name, range) = (demangle(&variable.name), variable.start..variable.start + variable.bytes);
        Self { range, label: format!("variable {name}"), names: vec![name], ..Self::default() }
    }
}

/// The buffers in the program's allocations. One allocation can hold many, so each reaches to where the next starts.
pub fn in_allocations(description: &Description) -> Vec<Buffer> {
    let (pointers, mut buffers) = (pointers(description), Vec::<Buffer>::new());
    let is_compared = |kind| !matches!(kind, AllocationKind::Module | AllocationKind::Runtime);
    for (index, allocation) in description.allocations.iter().enumerate().filter(|(_, it)| is_compared(it.kind)) {
        // What follows it in its last page is counted to it, so that an overrun is noticed.
        let end =
            description.allocations.get(index + 1).map_or(u64::MAX, |next| next.start).min(allocation.pages().end);
        let (label, names) = match allocation.number {
            0 => (format!("the memory at {:#x}", allocation.start), Vec::new()),
            number => (format!("allocation #{number}"), vec![format!("#{number}")]),
        };
        buffers.push(Buffer { range: allocation.start..end, label, names: names.clone(), ..Buffer::default() });
        for pointer in pointers.iter().filter(|pointer| allocation.range().contains(&pointer.range.start)) {
            let earlier = buffers.last_mut().expect("the allocation has one");
            earlier.range.end = pointer.range.start;
            let may_be_output = pointer.may_be_output || earlier.range.is_empty() && earlier.may_be_output;
            // Of two arguments with one value, the later is usually the output.
            let (same, element) = match earlier.range.is_empty() {
                true => (std::mem::take(&mut earlier.names), pointer.element.or(earlier.element)),
                false => (names.clone(), pointer.element),
            };
            let (range, names) = (pointer.range.start..end, [same, pointer.names.clone()].concat());
            buffers.push(Buffer { range, names, element, may_be_output, label: pointer.label.clone() });
        }
    }
    buffers.retain(|buffer| !buffer.range.is_empty());
    buffers
}

/// An empty buffer for each word among the arguments that may be a pointer, by address.
fn pointers(description: &Description) -> Vec<Buffer> {
    let parameters = parameters(&description.name).filter(|it| it.len() == description.explicit_arguments().count());
    let mut pointers = Vec::new();
    for (index, argument) in description.explicit_arguments().enumerate() {
        let may_be_output = parameters.as_ref().is_none_or(|parameters| !parameters[index].ends_with(" const*"));
        let declared = argument.element_type.as_ref().and_then(|name| name.parse().ok());
        let element = declared.or_else(|| ElementType::pointed_at_by(parameters.as_ref()?[index]));
        let names = Vec::from_iter([Some(index.to_string()), argument.name.clone()].into_iter().flatten());
        let label =
            argument.name.as_ref().map_or(format!("argument {index}"), |name| format!("argument {index} ({name})"));
        for (field, &word) in description.argument_block[argument.place()].as_chunks().0.iter().enumerate() {
            let start = u64::from_le_bytes(word);
            let label = if argument.bytes > 8 {
                format!("the pointer at byte {} of {label}", 8 * field)
            } else {
                label.clone()
            };
            pointers.push(Buffer { range: start..start, label, names: names.clone(), element, may_be_output });
        }
    }
    pointers.sort_by_key(|pointer| pointer.range.start);
    pointers
}

/// The parameters' types in a demangled name.
fn parameters(name: &str) -> Option<Vec<&str>> {
    let base = base_name(name);
    let list = name[base.as_ptr().addr() - name.as_ptr().addr() + base.len()..].strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0i64;
    let ends_parameter = |letter: char| {
        depth += i64::from("(<[{".contains(letter)) - i64::from(")>]}".contains(letter));
        letter == ',' && depth == 0
    };
    Some(list.split(ends_parameter).map(str::trim).collect())
}

#[cfg(test)]
mod tests {
    use omniprobe_capture::{Allocation, Argument};

    use super::*;

    #[test]
    fn an_allocation_is_divided_among_the_arguments_that_point_into_it() {
        let mut description = Description::default();
        description.name = "void add<int, 2>(Pair<int, int>, float const*, int, double*)".into();
        for (index, value) in (0..).zip([7u64, 0x1800, 0x1800_0000, 0x1100]) {
            let mut argument = Argument::default();
            (argument.offset, argument.bytes) = (8 * index, 8);
            description.arguments.push(argument);
            description.argument_block.extend(value.to_le_bytes());
        }
        description.allocations.push(Allocation::new(0x1000..0x2800, AllocationKind::Device));
        description.allocations[0].number = 3;
        let buffers = in_allocations(&description);
        let found =
            Vec::from_iter(buffers.iter().map(|it| (it.range.clone(), &*it.label, it.element.map(ElementType::name))));
        let expected = [
            (0x1000..0x1100, "allocation #3", None),
            (0x1100..0x1800, "argument 3", Some("f64")),
            (0x1800..0x3000, "argument 1", Some("f32")),
        ];
        assert_eq!(found, expected);
    }
}
