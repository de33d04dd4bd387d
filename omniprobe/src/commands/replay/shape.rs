//! `--block`, `--grid` and `--lds`: another shape for the launch, which may follow from the defines.

use anyhow::{Context, bail, ensure};
use omniprobe_capture::{Description, Launch};
use serde::Serialize;

/// The flags' values for one version.
#[derive(Clone, Debug, Default, Hash, Serialize)]
pub struct Shape {
    pub block: Option<String>,
    pub grid: Option<String>,
    pub lds: Option<String>,
}

impl Shape {
    /// Without a grid, the workgroups cover as many threads as the captured ones did.
    pub fn apply(&self, description: &Description, defines: &[(String, String)]) -> anyhow::Result<Launch> {
        let (mut launch, defines) = (description.launch, &[captured_names(description), defines.into()].concat());
        let read = |flag: &str, text: &String| sizes(text, defines).with_context(|| format!("{flag} {text} is wrong"));
        if let Some(text) = &self.block {
            launch.workgroup_size = read("--block", text)?;
            ensure!(!launch.workgroup_size.contains(&0), "--block {text} has no threads");
        }
        if self.block.is_some() || self.grid.is_some() {
            let grid = self.grid.as_ref().map(|text| read("--grid", text)).transpose()?;
            let workgroups = grid.map_or(launch.workgroups(), |grid| grid.map(u64::from));
            launch.threads =
                std::array::from_fn(|axis| workgroups[axis].saturating_mul(launch.workgroup_size[axis].into()));
        }
        if let Some(text) = &self.lds {
            let [bytes, 1, 1] = read("--lds", text)? else {
                bail!("--lds {text} is wrong: write one size, such as TILE*TILE*4")
            };
            launch.dynamic_lds_bytes = bytes;
        }
        Ok(launch)
    }

    /// Such as `block 16x16`, for each flag that was given.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let flags = [("block", &self.block), ("grid", &self.grid), ("lds", &self.lds)];
        flags.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?)))
    }
}

/// The integer arguments and the constants whose names a capture knows.
fn captured_names(description: &Description) -> Vec<(String, String)> {
    let arguments = description.explicit_arguments().filter_map(|argument| {
        let bytes = description.argument_block[argument.place()].iter().rev().take(8);
        Some((argument.name.clone()?, bytes.fold(0, |value, &byte| value << 8 | u64::from(byte)).to_string()))
    });
    arguments.chain(description.build.settings.clone()).collect()
}

/// Up to three sizes with `x` between them. Each multiplies and divides numbers and defines, from left to right.
/// Of two defines with one name, the later counts.
fn sizes(text: &str, defines: &[(String, String)]) -> anyhow::Result<[u32; 3]> {
    let compact: String = text.split_whitespace().collect();
    let (mut sizes, mut axis, mut operator, mut rest) = ([1u32; 3], 0, '*', compact.as_str());
    loop {
        let define =
            defines.iter().filter(|(name, _)| rest.starts_with(name.as_str())).max_by_key(|(name, _)| name.len());
        let (word, after) =
            rest.split_at(define.map_or_else(|| rest.find(['x', '*', '/']).unwrap_or(rest.len()), |it| it.0.len()));
        let number = define.map_or(word, |(_, value)| value);
        let number: u32 = number
            .parse()
            .ok()
            .with_context(|| format!("'{number}' is not a whole number, or a name that -D gives one"))?;
        sizes[axis] = match operator {
            '*' => sizes[axis].checked_mul(number).context("it is too large")?,
            _ if number == 0 => bail!("it divides by zero"),
            _ => sizes[axis].div_ceil(number),
        };
        let mut letters = after.chars();
        match letters.next() {
            None => return Ok(sizes),
            Some('x') if axis < 2 => (axis, operator) = (axis + 1, '*'),
            Some(next @ ('*' | '/')) => operator = next,
            Some(_) => bail!("write up to three sizes, such as 256, 16x16 or 1024/TILEx1024/TILE"),
        }
        rest = letters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_from_defines_and_round_up() {
        let defines = [("T", "2"), ("TILE", "16"), ("Tx", "3"), ("TYPE", "float")]
            .map(|(name, value)| (name.into(), value.into()));
        assert_eq!(sizes("256", &defines).unwrap(), [256, 1, 1]);
        assert_eq!(sizes("1000/TILE x T*TILExTx", &defines).unwrap(), [63, 32, 3]);
        for wrong in ["", "16x", "1x1x1x1", "TYPE", "N", "4/0", "65536*65536", "-1"] {
            assert!(sizes(wrong, &defines).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_new_block_covers_the_same_threads() {
        let mut captured = Description::default();
        (captured.launch.threads, captured.launch.workgroup_size) = ([640, 1, 1], [64, 1, 1]);
        let shape = Shape { block: Some("256".into()), ..Shape::default() };
        assert_eq!(shape.apply(&captured, &[]).unwrap().threads, [768, 1, 1]);
        let shape = Shape { grid: Some("2x3".into()), ..shape };
        assert_eq!(shape.apply(&captured, &[]).unwrap().threads, [512, 3, 1]);
    }
}
