//! The driver's functions, found at run time in the library that the program has loaded.

use std::ffi::{CStr, c_char, c_void};

use super::lookup;
use super::sys::{self, Handle, KernelNode, Pointers, Status};

/// What went wrong, as a clause for the user.
pub type Outcome<T> = Result<T, String>;

/// Declares the functions. Those marked `unsafe` take raw pointers, which must be as `cuda.h` asks.
macro_rules! functions {
    ($( $method:ident = $symbol:literal ($($argument:ident: $type:ty),*) $($safety:ident)?; )*) => {
        pub struct Driver {
            $($method: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
        }

        impl Driver {
            /// A function that the driver lacks fails when it is called.
            pub fn load() -> Self {
                Self { $($method: lookup::in_driver($symbol).map(|address| {
                    // SAFETY: the signature is that of `cuda.h`.
                    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>(address) }
                }),)* }
            }

            $(#[allow(clippy::too_many_arguments)]
            pub $($safety)? fn $method(&self, $($argument: $type),*) -> Result<(), Failure> {
                // SAFETY: the functions that take raw pointers are marked unsafe. Handles come from the driver.
                let status = self.$method.map_or(sys::NOT_FOUND, |function| unsafe { function($($argument),*) });
                if status == sys::SUCCESS { Ok(()) } else { Err(Failure { function: $symbol, status }) }
            })*
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    function: &'static CStr,
    pub status: Status,
}

impl From<Failure> for String {
    fn from(Failure { function, status }: Failure) -> Self {
        format!("{} failed with CUDA error {status}", function.to_string_lossy())
    }
}

functions! {
    version = c"cuDriverGetVersion"(version: &mut i32);
    device_attribute = c"cuDeviceGetAttribute"(value: &mut i32, attribute: i32, device: i32);
    primary_state = c"cuDevicePrimaryCtxGetState"(device: i32, flags: &mut u32, active: &mut i32);
    current_context = c"cuCtxGetCurrent"(context: &mut Handle);
    context_id = c"cuCtxGetId"(context: Handle, id: &mut u64);
    context_device = c"cuCtxGetDevice"(device: &mut i32);
    push_context = c"cuCtxPushCurrent_v2"(context: Handle);
    pop_context = c"cuCtxPopCurrent_v2"(context: &mut Handle);
    limit = c"cuCtxGetLimit"(value: &mut usize, limit: i32);
    exchange_capture_mode = c"cuThreadExchangeStreamCaptureMode"(mode: &mut i32);

    create_stream = c"cuStreamCreate"(stream: &mut Handle, flags: u32);
    stream_context = c"cuStreamGetCtx"(stream: Handle, context: &mut Handle);
    is_capturing = c"cuStreamIsCapturing"(stream: Handle, status: &mut i32);
    query_stream = c"cuStreamQuery"(stream: Handle);
    synchronize_stream = c"cuStreamSynchronize"(stream: Handle);
    create_event = c"cuEventCreate"(event: &mut Handle, flags: u32);
    record_event = c"cuEventRecord"(event: Handle, stream: Handle);
    query_event = c"cuEventQuery"(event: Handle);
    elapsed = c"cuEventElapsedTime"(milliseconds: &mut f32, start: Handle, end: Handle);

    allocate = c"cuMemAlloc_v2"(address: &mut u64, bytes: usize);
    fill = c"cuMemsetD8Async"(address: u64, value: u8, bytes: usize, stream: Handle);
    upload = c"cuMemcpyHtoDAsync_v2"(address: u64, data: *const u8, bytes: usize, stream: Handle) unsafe;
    copy = c"cuMemcpyAsync"(to: *mut u8, from: u64, bytes: usize, stream: Handle) unsafe;
    address_range = c"cuMemGetAddressRange_v2"(start: &mut u64, bytes: &mut u64, address: u64);
    pointer_attribute = c"cuPointerGetAttribute"(value: &mut u64, attribute: i32, address: u64);
    pin = c"cuMemHostRegister_v2"(memory: *mut u8, bytes: usize, flags: u32) unsafe;
    pinned_address = c"cuMemHostGetDevicePointer_v2"(address: &mut u64, memory: *mut u8, flags: u32) unsafe;

    create_link = c"cuLinkCreate_v2"(count: u32, options: *mut i32, values: *mut usize, link: &mut Handle) unsafe;
    add_to_link = c"cuLinkAddData_v2"(
        link: Handle, kind: i32, data: *const u8, bytes: usize, name: *const c_char, count: u32, options: *mut i32,
        values: *mut usize
    ) unsafe;
    complete_link = c"cuLinkComplete"(link: Handle, cubin: &mut *const u8, bytes: &mut usize);
    destroy_link = c"cuLinkDestroy"(link: Handle);
    load_module = c"cuModuleLoadData"(module: &mut Handle, image: *const u8) unsafe;
    unload_module = c"cuModuleUnload"(module: Handle);
    module_function = c"cuModuleGetFunction"(function: &mut Handle, module: Handle, name: *const c_char) unsafe;
    module_variable = c"cuModuleGetGlobal_v2"(
        address: &mut u64, bytes: &mut usize, module: Handle, name: *const c_char
    ) unsafe;

    library_kernel = c"cuLibraryGetKernel"(kernel: &mut Handle, library: Handle, name: *const c_char) unsafe;
    kernel_function = c"cuKernelGetFunction"(function: &mut Handle, kernel: Handle);
    kernel_library = c"cuKernelGetLibrary"(library: &mut Handle, kernel: Handle);
    load_function = c"cuFuncLoad"(function: Handle);
    function_module = c"cuFuncGetModule"(module: &mut Handle, function: Handle);
    function_name = c"cuFuncGetName"(name: &mut *const c_char, function: Handle);
    parameter = c"cuFuncGetParamInfo"(function: Handle, index: usize, offset: &mut usize, bytes: &mut usize);
    function_attribute = c"cuFuncGetAttribute"(value: &mut i32, attribute: i32, function: Handle);
    set_function_attribute = c"cuFuncSetAttribute"(function: Handle, attribute: i32, value: i32);
    occupancy = c"cuOccupancyMaxActiveBlocksPerMultiprocessor"(
        blocks: &mut i32, function: Handle, threads: i32, shared_bytes: usize
    );
    launch = c"cuLaunchKernel"(
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_bytes: u32,
        stream: Handle, parameters: Pointers, extra: Pointers
    ) unsafe;

    graph_nodes = c"cuGraphGetNodes"(graph: Handle, nodes: *mut Handle, count: &mut usize) unsafe;
    node_dependencies = c"cuGraphNodeGetDependencies_v2"(
        node: Handle, nodes: *mut Handle, edges: *mut u64, count: &mut usize
    ) unsafe;
    node_type = c"cuGraphNodeGetType"(node: Handle, kind: &mut i32);
    child_graph = c"cuGraphChildGraphNodeGetGraph"(node: Handle, graph: &mut Handle);
    kernel_node = c"cuGraphKernelNodeGetParams_v2"(node: Handle, parameters: &mut KernelNode);
    kernel_node_attribute = c"cuGraphKernelNodeGetAttribute"(node: Handle, attribute: i32, value: &mut [u64; 8]);
    node_is_enabled = c"cuGraphNodeGetEnabled"(executable: Handle, node: Handle, enabled: &mut u32);
    set_kernel_node = c"cuGraphExecKernelNodeSetParams_v2"(
        executable: Handle, node: Handle, parameters: &KernelNode
    ) unsafe;
    executable_flags = c"cuGraphExecGetFlags"(executable: Handle, flags: &mut u64);
    destroy_graph = c"cuGraphDestroy"(graph: Handle);

    clone_graph = c"cuGraphClone"(copy: &mut Handle, graph: Handle);
    find_in_clone = c"cuGraphNodeFindInClone"(found: &mut Handle, node: Handle, copy: Handle);
    add_event_node = c"cuGraphAddEventRecordNode"(
        node: &mut Handle, graph: Handle, after: *const Handle, count: usize, event: Handle
    ) unsafe;
    add_edges = c"cuGraphAddDependencies_v2"(
        graph: Handle, from: *const Handle, to: *const Handle, data: *const u64, count: usize
    ) unsafe;
    remove_edges = c"cuGraphRemoveDependencies_v2"(
        graph: Handle, from: *const Handle, to: *const Handle, data: *const u64, count: usize
    ) unsafe;
    instantiate = c"cuGraphInstantiateWithFlags"(executable: &mut Handle, graph: Handle, flags: u64);
    set_event_node = c"cuGraphExecEventRecordNodeSetEvent"(executable: Handle, node: Handle, event: Handle);
    launch_graph = c"cuGraphLaunch"(executable: Handle, stream: Handle);
    destroy_executable = c"cuGraphExecDestroy"(executable: Handle);
}

/// The value that a driver function writes through a pointer.
pub fn get<T: Default>(call: impl FnOnce(&mut T) -> Result<(), Failure>) -> Result<T, Failure> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

pub fn terminated(name: &str) -> Vec<u8> {
    [omniprobe_transport::text::to_bytes(name), vec![0]].concat()
}

impl Driver {
    pub fn attribute(&self, function: Handle, attribute: i32) -> Result<u32, Failure> {
        get(|value| self.function_attribute(value, attribute, function)).map(i32::cast_unsigned)
    }

    pub fn function(&self, module: Handle, name: &str) -> Result<Handle, Failure> {
        // SAFETY: the name ends with NUL.
        get(|function| unsafe { self.module_function(function, module, terminated(name).as_ptr().cast()) })
    }

    /// A variable's address and size.
    pub fn variable(&self, module: Handle, name: &str) -> Result<(u64, usize), Failure> {
        // SAFETY: the name ends with NUL.
        get(|(address, bytes): &mut _| unsafe {
            self.module_variable(address, bytes, module, terminated(name).as_ptr().cast())
        })
    }

    /// Copies `data` to the device through `stream`, and waits for that alone.
    pub fn upload_now(&self, address: u64, data: &[u8], stream: Handle) -> Result<(), Failure> {
        // SAFETY: the data outlives the copy.
        unsafe { self.upload(address, data.as_ptr(), data.len(), stream) }?;
        self.synchronize_stream(stream)
    }

    /// Queues a copy of a few hundred bytes at most.
    pub fn upload_small(&self, address: u64, data: &[u8], stream: Handle) -> Result<(), Failure> {
        // SAFETY: the driver has staged pageable memory by the time that it returns.
        unsafe { self.upload(address, data.as_ptr(), data.len(), stream) }
    }

    pub fn add_edge(&self, graph: Handle, from: Handle, to: Handle) -> Result<(), Failure> {
        // SAFETY: each list has one node, and an ordinary edge has no data.
        unsafe { self.add_edges(graph, &from, &to, std::ptr::null(), 1) }
    }

    pub fn remove_edge(&self, graph: Handle, from: Handle, to: Handle) -> Result<(), Failure> {
        // SAFETY: as above.
        unsafe { self.remove_edges(graph, &from, &to, std::ptr::null(), 1) }
    }

    /// Launches a kernel of ours that has one parameter, in blocks of one warp.
    pub fn launch_warps<T>(
        &self,
        function: Handle,
        [x, y]: [u32; 2],
        stream: Handle,
        parameter: &T,
    ) -> Result<(), Failure> {
        let mut parameters = [std::ptr::from_ref(parameter).cast_mut().cast::<c_void>()];
        // SAFETY: the driver only reads the parameter, before it returns.
        unsafe { self.launch(function, x, y, 1, 32, 1, 1, 0, stream, parameters.as_mut_ptr(), std::ptr::null_mut()) }
    }

    /// Makes `context` current until the result is dropped. Meanwhile this thread's calls cannot spoil a stream
    /// capture.
    pub fn enter(&self, context: Handle) -> Result<Entered<'_>, Failure> {
        let pushed = get(|current| self.current_context(current))? != context;
        if pushed {
            self.push_context(context)?;
        }
        let mut entered = Entered { driver: self, pushed, capture_mode: sys::CAPTURE_MODE_RELAXED };
        self.exchange_capture_mode(&mut entered.capture_mode)?;
        Ok(entered)
    }
}

pub struct Entered<'a> {
    driver: &'a Driver,
    pushed: bool,
    capture_mode: i32,
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let _ = self.driver.exchange_capture_mode(&mut self.capture_mode);
        if self.pushed {
            let _ = self.driver.pop_context(&mut Handle::default());
        }
    }
}
