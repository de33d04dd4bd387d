//! What a capture says of a launch, from the program's call and from the driver.

use omniprobe_capture::{Argument, Description, Extent, Launch, Order};
use omniprobe_instrument::ptx::Listing;

use crate::core::capture;
use crate::cuda::arguments::Arguments;
use crate::cuda::driver::get;
use crate::cuda::images::Image;
use crate::cuda::inventory;
use crate::cuda::kernel::Kernel;
use crate::cuda::request::{Manner, Request};
use crate::cuda::session::Session;
use crate::cuda::sys::{LaunchAttribute, Shape};

const LIMIT_STACK_SIZE: i32 = 0;
const FUNCTION_CARVEOUT: i32 = 9;
/// The height and the depth follow it.
const FUNCTION_CLUSTER_WIDTH: i32 = 11;
const FUNCTION_CLUSTER_POLICY: i32 = 15;
const LAUNCH_COOPERATIVE: u32 = 2;
const LAUNCH_CLUSTER_SIZE: u32 = 4;
const LAUNCH_CLUSTER_POLICY: u32 = 5;
const LAUNCH_CARVEOUT: u32 = 14;

/// All but the launch, the memory and the outcome. The kernel's context must be current.
pub fn dispatch(
    session: &Session,
    order: &Order,
    kernel: &Kernel,
    image: &Image,
    arguments: &Arguments,
) -> Description {
    let mut description = capture::describe(order, &kernel.known.description);
    description.variant = image.variant.clone();
    if description.extent == Extent::Touched {
        description.extent = Extent::Reachable;
    }
    description.argument_block = arguments.block().into();
    for (index, place) in kernel.layout.iter().enumerate() {
        let mut argument = Argument::default();
        argument.name = image.arguments.get(index).cloned();
        (argument.offset, argument.bytes) = (place.start as u32, place.len() as u32);
        description.arguments.push(argument);
    }
    let listing = Listing::read(image.binary().unwrap_or_default(), &description.architecture);
    description.variables = inventory::variables(session, kernel, listing);
    description
}

/// A launch's attributes count before its function's. The others order it among its neighbours, or tune the caches.
///
/// # Safety
/// The request's configuration is as `cuLaunchKernelEx` takes it.
pub unsafe fn launch(session: &Session, kernel: &Kernel, request: &Request) -> Launch {
    let (driver, Shape { grid, block, shared_bytes }, mut launch) = (&session.driver, request.shape, Launch::default());
    launch.threads = std::array::from_fn(|axis| u64::from(grid[axis]) * u64::from(block[axis]));
    (launch.workgroup_size, launch.dimensions, launch.dynamic_lds_bytes) = (block, 3, shared_bytes);
    launch.dynamic_stack_bytes = get(|bytes| driver.limit(bytes, LIMIT_STACK_SIZE)).map_or(0, |bytes| bytes as u32);
    launch.cooperative = matches!(request.manner, Manner::Cooperative);

    let of_function = |attribute| driver.attribute(kernel.function, attribute).ok();
    let mut cluster_size = [0, 1, 2].map(|axis| of_function(FUNCTION_CLUSTER_WIDTH + axis).unwrap_or(0));
    launch.cluster_policy = of_function(FUNCTION_CLUSTER_POLICY).unwrap_or(0);
    launch.lds_carveout = of_function(FUNCTION_CARVEOUT);
    if let Manner::Configured(config) = request.manner {
        // SAFETY: there are so many attributes, and each has set the words that are read of it.
        unsafe {
            let count = if (*config).attributes.is_null() { 0 } else { (*config).attribute_count as usize };
            for LaunchAttribute { id, value, .. } in (0..count).map(|index| &*(*config).attributes.add(index)) {
                let word = |index: usize| value[index].assume_init();
                match *id {
                    LAUNCH_COOPERATIVE => launch.cooperative = word(0) != 0,
                    LAUNCH_CLUSTER_SIZE => cluster_size = [0, 1, 2].map(word),
                    LAUNCH_CLUSTER_POLICY => launch.cluster_policy = word(0),
                    LAUNCH_CARVEOUT => launch.lds_carveout = Some(word(0)),
                    _ => {}
                }
            }
        }
    }
    // The driver's default is -1.
    launch.lds_carveout = launch.lds_carveout.filter(|&percent| percent <= 100);
    launch.cluster_size = Some(cluster_size).filter(|size| !size.contains(&0));
    launch
}
