//! Sizes and shapes of types, under AMDGPU's data layout.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::syntax::{Items, inside, list};

const MAX_DEPTH: u32 = 64;
const MAX_LEAVES: usize = 4096;

/// Takes a type from the front of `items`.
pub(super) fn take_type<'a>(items: &mut Items<'a>) -> Option<&'a str> {
    let text = items.0;
    let first = items.next()?;
    if first == "target" || first == "ptr" && items.take_if(|item| item == "addrspace").is_some() {
        items.next();
    }
    Some(items.since(text, first))
}

/// `None` unless this is a pointer.
pub fn address_space(of: &str) -> Option<u32> {
    let mut items = Items(of);
    items.take_if(|item| item == "ptr")?;
    items.nth(1).map_or(Some(0), |space| inside(space).trim().parse().ok())
}

/// The length and element of an array or vector.
pub fn sequence(of: &str) -> Option<(u32, &str)> {
    let mut items = Items(inside(Some(of).filter(|of| of.starts_with(['[', '<']))?));
    let length = items.next()?.parse().ok()?;
    items.take_if(|item| item == "x")?;
    Some((length, take_type(&mut items)?))
}

#[derive(Clone, Copy)]
struct Layout {
    /// What a store writes.
    bytes: u32,
    align: u32,
}

impl Layout {
    fn stride(self) -> Option<u32> {
        self.bytes.checked_next_multiple_of(self.align)
    }
}

/// A module's named types. Sizes that are unknown, or 4 GiB and more, are `None`.
#[derive(Default)]
pub struct Types<'a> {
    pub(super) named: FxHashMap<&'a str, &'a str>,
    layouts: RefCell<FxHashMap<&'a str, Option<Layout>>>,
}

impl<'a> Types<'a> {
    /// The bytes that a load or store moves.
    pub fn bytes(&self, of: &'a str) -> Option<u32> {
        Some(self.layout(of, 0)?.bytes)
    }

    /// The distance between elements of an array.
    pub fn stride(&self, of: &'a str) -> Option<u32> {
        self.layout(of, 0)?.stride()
    }

    /// The offset and type of a struct's field. `None` for any other type.
    pub fn field(&self, of: &'a str, index: usize) -> Option<(u32, &'a str)> {
        self.fields(self.named.get(of).unwrap_or(&of), 0)?.0.get(index).copied()
    }

    /// The offset and size of each scalar or vector in a type.
    pub fn leaves(&self, of: &'a str) -> Option<Vec<(u32, u32)>> {
        self.layout(of, 0)?;
        let (mut leaves, mut waiting) = (Vec::new(), vec![(0, of)]);
        for _ in 0..MAX_LEAVES {
            let Some((start, of)) = waiting.pop() else { return Some(leaves) };
            let of = self.named.get(of).unwrap_or(&of);
            if let Some((fields, _)) = self.fields(of, 0) {
                waiting.extend(fields.into_iter().rev().map(|(at, field)| (start + at, field)));
            } else if let Some((length, element)) = sequence(of).filter(|_| of.starts_with('[')) {
                let stride = self.stride(element).filter(|_| length as usize <= MAX_LEAVES)?;
                waiting.extend((0..length).rev().map(|index| (start + index * stride, element)));
            } else {
                leaves.push((start, self.bytes(of)?));
            }
        }
        None
    }

    fn layout(&self, of: &'a str, depth: u32) -> Option<Layout> {
        if let Some(&known) = self.layouts.borrow().get(of) {
            return known;
        }
        let layout = if depth < MAX_DEPTH { self.measure(of, depth + 1) } else { None };
        self.layouts.borrow_mut().insert(of, layout);
        layout
    }

    fn measure(&self, of: &'a str, depth: u32) -> Option<Layout> {
        if let Some(body) = self.named.get(of) {
            return self.layout(body, depth);
        }
        match sequence(of) {
            Some((length, element)) if of.starts_with('[') => {
                let element = self.layout(element, depth)?;
                Some(Layout { bytes: element.stride()?.checked_mul(length)?, align: element.align })
            }
            Some((length, element)) => {
                let bytes = bits(element)?.checked_mul(length)?.div_ceil(8);
                Some(Layout { bytes, align: bytes.next_power_of_two() })
            }
            None if of.starts_with(['{', '<']) => Some(self.fields(of, depth)?.1),
            None => bits(of)
                .map(|bits| bits.div_ceil(8))
                .map(|bytes| Layout { bytes, align: bytes.next_power_of_two().min(8) }),
        }
    }

    fn fields(&self, of: &'a str, depth: u32) -> Option<(Vec<(u32, &'a str)>, Layout)> {
        let packed = of.starts_with("<{");
        let body = Some(if packed { inside(of) } else { of }).filter(|body| body.starts_with('{'))?;
        let (mut fields, mut whole) = (Vec::new(), Layout { bytes: 0, align: 1 });
        for field in list(inside(body)) {
            let layout = self.layout(field, depth)?;
            let align = if packed { 1 } else { layout.align };
            let at = whole.bytes.checked_next_multiple_of(align)?;
            fields.push((at, field));
            whole = Layout { bytes: at.checked_add(layout.stride()?)?, align: whole.align.max(align) };
        }
        Some((fields, Layout { bytes: whole.stride()?, ..whole }))
    }
}

fn bits(scalar: &str) -> Option<u32> {
    match (scalar, address_space(scalar)) {
        (_, Some(2 | 3 | 5 | 6)) | ("float", _) => Some(32),
        (_, Some(7)) => Some(160),
        (_, Some(8)) | ("fp128", _) => Some(128),
        (_, Some(9)) => Some(192),
        (_, Some(_)) | ("double", _) => Some(64),
        ("half" | "bfloat", _) => Some(16),
        _ => scalar.strip_prefix(['i', 'b'])?.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structs_are_padded_unless_packed() {
        let mut types = Types::default();
        types.named.extend([("%s", "{ i8, <3 x float>, [2 x ptr addrspace(3)] }"), ("%loop", "{ %loop, %loop }")]);
        assert_eq!(types.leaves("%s").unwrap(), [(0, 1), (16, 12), (32, 4), (36, 4)]);
        assert_eq!(types.bytes("[2 x %s]"), Some(96));
        assert_eq!(types.leaves("<{ i8, double }>").unwrap(), [(0, 1), (1, 8)]);
        assert_eq!(types.bytes("%loop"), None);
    }
}
