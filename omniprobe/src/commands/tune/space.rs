//! The combinations that `tune` tries.

use std::collections::BTreeMap;
use std::num::NonZero;

use anyhow::{Context, ensure};
use serde::Serialize;

use crate::commands::replay::flags;
use crate::commands::replay::shape::Shape;
use crate::commands::replay::toolchain::Hints;

const MOST_COMBINATIONS: usize = 100_000;

#[derive(clap::Args)]
#[command(next_help_heading = "What to vary")]
pub struct Space {
    /// A macro and its values, such as TILE=16,32,64. For a Triton kernel, a constexpr or an option such as num_warps
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUES", value_parser = flags::define)]
    defines: Vec<(String, String)>,

    /// The threads of a workgroup, such as 128,256 or 16x16,32x8 or TILExTILE
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    block: Vec<String>,

    /// The number of workgroups, such as 1024/TILEx1024/TILE [default: enough for as many threads as before]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    grid: Vec<String>,

    /// The dynamic LDS, such as TILE*TILE*4 [default: as captured]
    #[arg(long, value_name = "BYTES", value_delimiter = ',')]
    lds: Vec<String>,

    /// The waves that the compiler should leave room for on each SIMD of an AMD GPU, such as 1,2,4
    #[arg(long, value_name = "N", value_delimiter = ',')]
    waves_per_eu: Vec<NonZero<u8>>,

    /// A limit on a thread's vector registers, such as 64,128
    #[arg(long, value_name = "N", value_delimiter = ',')]
    max_registers: Vec<NonZero<u16>>,

    /// More flags for the compiler, such as '-O3 -ffast-math'. Each use of this is one choice
    #[arg(long = "flags", value_name = "WORDS", allow_hyphen_values = true)]
    compiler_flags: Vec<String>,
}

/// One combination. In JSON it is a version's `settings`.
#[derive(Clone, Default, Hash, Serialize)]
pub struct Settings {
    #[serde(serialize_with = "as_map")]
    pub defines: Vec<(String, String)>,
    #[serde(flatten)]
    pub shape: Shape,
    #[serde(flatten)]
    pub hints: Hints,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, String)], out: S) -> Result<S::Ok, S::Error> {
    BTreeMap::from_iter(pairs.iter().cloned()).serialize(out)
}

impl Space {
    /// The last flag's values change fastest, and launch shapes faster still, since they share a compilation.
    pub fn combinations(&self) -> anyhow::Result<Vec<Settings>> {
        let mut all = vec![Settings::default()];
        let mut values = Vec::<(&String, Vec<&str>)>::new();
        for (name, list) in &self.defines {
            ensure!(!split(list).contains(&""), "-D {name}={list} has an empty value");
            match values.iter_mut().find(|(known, _)| *known == name) {
                Some((_, earlier)) => earlier.extend(split(list)),
                None => values.push((name, split(list))),
            }
        }
        for (name, values) in values {
            vary(&mut all, &values, |it, value| it.defines.push((name.clone(), value.into())))?;
        }
        let words =
            |text: &String| shlex::split(text).with_context(|| format!("--flags {text} has a quote that does not end"));
        vary(&mut all, &self.waves_per_eu, |it, waves| it.hints.waves_per_eu = Some(waves))?;
        vary(&mut all, &self.max_registers, |it, registers| it.hints.max_registers = Some(registers))?;
        vary(&mut all, &self.compiler_flags.iter().map(words).collect::<Result<Vec<_>, _>>()?, |it, words| {
            it.hints.flags = words
        })?;
        vary(&mut all, &self.block, |it, sizes| it.shape.block = Some(sizes.trim().into()))?;
        vary(&mut all, &self.grid, |it, sizes| it.shape.grid = Some(sizes.trim().into()))?;
        vary(&mut all, &self.lds, |it, bytes| it.shape.lds = Some(bytes.trim().into()))?;
        ensure!(
            all.len() > 1 || !all[0].label().is_empty(),
            "there is nothing to vary; give -D NAME=1,2, or --block 128,256"
        );
        Ok(all)
    }
}

/// Puts one combination for each of `values` in place of each of `all`. With no values, they stay.
fn vary<T: Clone + PartialEq>(
    all: &mut Vec<Settings>,
    values: &[T],
    set: impl Fn(&mut Settings, T),
) -> anyhow::Result<()> {
    let distinct =
        Vec::from_iter(values.iter().enumerate().filter(|(at, it)| !values[..*at].contains(it)).map(|it| it.1));
    ensure!(
        all.len() * distinct.len() <= MOST_COMBINATIONS,
        "there are over {MOST_COMBINATIONS} combinations; give fewer values"
    );
    if !distinct.is_empty() {
        let with = |settings: &Settings, value: &T| {
            let mut settings = settings.clone();
            set(&mut settings, value.clone());
            settings
        };
        *all = all.iter().flat_map(|settings| distinct.iter().map(|value| with(settings, value))).collect();
    }
    Ok(())
}

/// Splits at the commas that are outside brackets, so that `Pair<int, int>` is one value. `<<` is no bracket.
fn split(list: &str) -> Vec<&str> {
    let (mut depth, has_angles) = (0, list.matches('<').count() == list.matches('>').count());
    let ends_value = |letter: char| {
        depth += match letter {
            '(' | '[' | '{' => 1,
            ')' | ']' | '}' => -1,
            '<' if has_angles => 1,
            '>' if has_angles => -1,
            _ => 0,
        };
        letter == ',' && depth == 0
    };
    list.split(ends_value).map(str::trim).collect()
}

impl Settings {
    /// Such as `TILE=16, block 16x16`.
    pub fn label(&self) -> String {
        let mut words = Vec::from_iter(self.defines.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(self.hints.waves_per_eu.map(|waves| format!("waves-per-eu {waves}")));
        words.extend(self.hints.max_registers.map(|registers| format!("max-registers {registers}")));
        words.extend((!self.hints.flags.is_empty()).then(|| self.hints.flags.join(" ")));
        words.extend(self.shape.words());
        words.join(", ")
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn labels(flags: &str) -> anyhow::Result<Vec<String>> {
        let grammar = Space::augment_args(clap::Command::new("tune").no_binary_name(true));
        let space = Space::from_arg_matches(&grammar.try_get_matches_from(shlex::split(flags).unwrap())?)?;
        Ok(space.combinations()?.iter().map(Settings::label).collect())
    }

    #[test]
    fn every_combination_comes_once() {
        let expected = ["A=1, block 64", "A=1, block 8x8", "A=2, block 64", "A=2, block 8x8"];
        assert_eq!(labels("-D 'A=1, 2' --block 64,8x8 -D A=1").unwrap(), expected);
        assert_eq!(labels("-D 'T=Pair<int, int>,f(1,2)'").unwrap(), ["T=Pair<int, int>", "T=f(1,2)"]);
        assert_eq!(labels("-D 'N=1<<4,1<<5'").unwrap(), ["N=1<<4", "N=1<<5"]);
        assert!(labels("").is_err() && labels("-D A=1,").is_err());
    }
}
