//! A version's launch: the captured shape, attributes and arguments, as the driver takes them.

use anyhow::{Context, ensure};
use omniprobe_capture::{Description, Launch};

use super::sys::{self, Attribute, Driver, Failure, Handle, LaunchConfig, get};
use crate::code::Code;

/// A larger cluster must be asked for.
const PORTABLE_CLUSTER_WORKGROUPS: u32 = 8;

pub struct Prepared {
    function: Handle,
    grid: [u32; 3],
    launch: Launch,
    attributes: Vec<Attribute>,
    arguments: Vec<Vec<u8>>,
}

impl Prepared {
    pub fn new(
        driver: &Driver,
        (code, function): (&Code, Handle),
        description: &Description,
        launch: &Launch,
        block: &[u8],
    ) -> anyhow::Result<Self> {
        let parameter = |index| get(|(offset, bytes): &mut _| driver.parameter(function, index, offset, bytes)).ok();
        let layout = Vec::from_iter((0..).map_while(parameter).map(|(offset, bytes)| (offset as u32, bytes as u32)));
        code.check_parameters(description, &layout)?;
        let value = |&(offset, bytes): &(u32, u32)| Some(block.get(offset as usize..)?.get(..bytes as usize)?.to_vec());
        let arguments =
            layout.iter().map(value).collect::<Option<_>>().context("the capture lacks some of its arguments")?;

        let attribute = |attribute| get(|value| driver.attribute(value, attribute, function)).map(i32::cast_unsigned);
        let (threads, most) = (product(launch.workgroup_size), attribute(sys::FUNCTION_MAX_THREADS)?);
        ensure!((1..=most).contains(&threads), "its workgroups have {threads} threads, and it can have 1 to {most}");
        let grid = launch.workgroups().map(|count| u32::try_from(count).unwrap_or(u32::MAX));

        let set = |attribute, value: u32| driver.set_attribute(function, attribute, value.cast_signed());
        if launch.dynamic_lds_bytes > attribute(sys::FUNCTION_MAX_DYNAMIC_SHARED_BYTES)? {
            set(sys::FUNCTION_MAX_DYNAMIC_SHARED_BYTES, launch.dynamic_lds_bytes).ok().with_context(|| {
                format!("it needs {} bytes of dynamic LDS, which is more than the GPU has", launch.dynamic_lds_bytes)
            })?;
        }
        launch.lds_carveout.map_or(Ok(()), |percent| set(sys::FUNCTION_CARVEOUT, percent))?;
        if launch.dynamic_stack_bytes as usize > get(|bytes| driver.limit(bytes, sys::LIMIT_STACK_SIZE))? {
            driver.set_limit(sys::LIMIT_STACK_SIZE, launch.dynamic_stack_bytes as usize)?;
        }

        // A size that was compiled into the kernel counts, and a launch may not name another.
        let compiled = [0, 1, 2].map(|axis| attribute(sys::FUNCTION_CLUSTER_WIDTH + axis).unwrap_or(0));
        let compiled = Some(compiled).filter(|size| size[0] > 0);
        let mut attributes = Vec::from_iter(launch.cooperative.then(|| Attribute::new(sys::LAUNCH_COOPERATIVE, &[1])));
        if let Some(size) = compiled.or(launch.cluster_size) {
            let is_whole = grid.iter().zip(size).all(|(count, size)| count.is_multiple_of(size));
            ensure!(is_whole, "its grid of {grid:?} workgroups is not whole clusters of {size:?}");
            if product(size) > PORTABLE_CLUSTER_WORKGROUPS {
                set(sys::FUNCTION_NON_PORTABLE_CLUSTERS, 1)?;
            }
            attributes.extend(compiled.is_none().then(|| Attribute::new(sys::LAUNCH_CLUSTER_SIZE, &size)));
            let policy = Some(launch.cluster_policy).filter(|&policy| policy != 0);
            attributes.extend(policy.map(|policy| Attribute::new(sys::LAUNCH_CLUSTER_POLICY, &[policy])));
        }
        Ok(Self { function, grid, launch: *launch, attributes, arguments })
    }

    pub fn submit(&self, driver: &Driver, stream: Handle) -> Result<(), Failure> {
        let config = LaunchConfig {
            grid: self.grid,
            block: self.launch.workgroup_size,
            shared_bytes: self.launch.dynamic_lds_bytes,
            stream,
            attributes: if self.attributes.is_empty() { std::ptr::null() } else { self.attributes.as_ptr() },
            attribute_count: self.attributes.len() as u32,
        };
        let mut pointers = Vec::from_iter(self.arguments.iter().map(Vec::as_ptr));
        let pointers = if pointers.is_empty() { std::ptr::null_mut() } else { pointers.as_mut_ptr() };
        // SAFETY: there is a value of the right size for each of the parameters that the driver has listed.
        unsafe { driver.launch(&config, self.function, pointers, std::ptr::null_mut()) }
    }
}

fn product(sizes: [u32; 3]) -> u32 {
    sizes.into_iter().fold(1, u32::saturating_mul)
}
