//! The MessagePack note that describes each kernel's arguments and needs.

use serde::{Deserialize, Deserializer};

use crate::Error;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
}

impl Metadata {
    pub fn parse(mut notes: &[u8]) -> Result<Self, Error> {
        let mut all: Self = rmp_serde::from_read(&mut notes)?;
        // Notes may be padded with zeros.
        while let Some(start) = notes.iter().position(|&byte| byte != 0) {
            notes = &notes[start..];
            all.kernels.extend(rmp_serde::from_read::<_, Self>(&mut notes)?.kernels);
        }
        Ok(all)
    }

    /// The kernel whose descriptor is `symbol` and `.kd`.
    pub fn kernel(&self, symbol: &[u8]) -> Option<&KernelMetadata> {
        self.kernels.iter().find(|kernel| kernel.descriptor.strip_suffix(b".kd") == Some(symbol))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".symbol", deserialize_with = "any_bytes")]
    pub descriptor: Vec<u8>,
    #[serde(rename = ".args")]
    pub arguments: Vec<KernelArgument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    pub dynamic_stack: bool,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
}

impl KernelMetadata {
    /// The arguments that the source declares.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &KernelArgument> {
        self.arguments.iter().filter(|argument| !argument.is_hidden())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct KernelArgument {
    #[serde(rename = ".name", deserialize_with = "any_bytes")]
    pub name: Vec<u8>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl KernelArgument {
    /// Whether the runtime supplies it.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

/// Names are MessagePack strings even when they are not UTF-8.
fn any_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    struct Bytes;
    impl serde::de::Visitor<'_> for Bytes {
        type Value = Vec<u8>;
        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a name")
        }
        fn visit_str<E>(self, name: &str) -> Result<Vec<u8>, E> {
            Ok(name.into())
        }
        fn visit_bytes<E>(self, name: &[u8]) -> Result<Vec<u8>, E> {
            Ok(name.into())
        }
    }
    deserializer.deserialize_bytes(Bytes)
}
