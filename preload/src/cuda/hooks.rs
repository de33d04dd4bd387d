//! The driver functions that are intercepted. Each is exported by name, and listed for look-ups.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use super::images::{self, Owner};
use super::lookup::{self, Cached, Hook};
use super::original::OriginalCall;
use super::patching::Standstill;
use super::request::{Manner, Request};
use super::session::{Session, session};
use super::sys::{self, Handle, KernelNode, LaunchConfig, NodeParameters, Pointers, Shape, Status};
use super::{allocations, contexts, graphs, inventory, launch, pending, rehearsal, shortcut, subscription, teardown};
use crate::core::allocations::Kind;
use crate::core::guard::shielded;
use crate::core::origin::ranges;

thread_local! {
    /// Set while a hook runs, so that calls from the driver or from another preloaded library are not seen twice.
    static BUSY: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, unless this thread is in a hook already. It must not panic.
#[inline(always)]
fn outermost<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    if BUSY.replace(true) {
        return None;
    }
    let result = work();
    BUSY.set(false);
    result
}

/// Runs `work`, and makes sure that the program's call is carried out exactly once, whatever `work` does.
#[inline(always)]
fn intercept(call: impl Fn() -> Status, work: impl FnOnce(&OriginalCall) -> Option<()>) -> Status {
    let original = OriginalCall::new(&call);
    outermost(|| {
        shielded(|| work(&original));
        Some(original.run())
    });
    original.run()
}

/// `name since version (parameters) |real, original| body`, where `real` is the function that the hook stands for.
/// A launch's parameters are followed by `=> request = value`, and its body runs only if there is no [`shortcut`].
macro_rules! hooks {
    ($(
        $($symbol:ident)|+ since $version:literal $parameters:tt |$real:pat_param, $original:pat_param| $body:expr;
    )*) => {
        pub static HOOKS: &[Hook] = &[$($(hooks!(@one $symbol $version $parameters |$real, $original| $body),)+)*];
    };
    (
        @one $symbol:ident $version:literal ($($name:ident: $type:ty),* $(=> $request:ident = $value:expr)?)
        |$real:pat_param, $original:pat_param| $body:expr
    ) => {{
        const SYMBOL: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($symbol), "\0").as_bytes()) {
            Ok(symbol) => symbol,
            Err(_) => unreachable!(),
        };

        #[allow(clippy::too_many_arguments, clippy::macro_metavars_in_unsafe)]
        #[inline(always)]
        fn handle(target: Option<usize>, $($name: $type),*) -> Status {
            let Some(target) = target else { return sys::NOT_INITIALIZED };
            // SAFETY: the signature is that of `cuda.h`, and the arguments are the program's own. A body reads
            // through them only what the driver reads too, and results only after the driver has written them.
            unsafe {
                let real = std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>(target);
                let $real = (real, SYMBOL.to_bytes().ends_with(b"_ptsz"));
                let call = move || real($($name),*);
                $(match outermost(#[inline(always)] move || shortcut::launch(&$value, call)) {
                    Some(status) => return status,
                    None => std::hint::cold_path(),
                })?
                // Wrapped again, the arguments are stored for `intercept` only after the shortcut has declined.
                intercept(move || call(), move |$original| {
                    $(let $request = $value;)?
                    $body
                })
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol($($name: $type),*) -> Status {
            static NEXT: Cached = Cached::new();
            handle(NEXT.get(|| lookup::next(SYMBOL)), $($name),*)
        }

        unsafe extern "C" fn looked_up($($name: $type),*) -> Status {
            static DRIVERS: Cached = Cached::new();
            handle(DRIVERS.get(|| lookup::in_driver(SYMBOL)), $($name),*)
        }

        Hook { symbol: SYMBOL, version: $version, address: || looked_up as *const () as usize }
    }};
}

/// In the `_ptsz` functions, the null stream is the thread's own.
fn explicit(stream: Handle, per_thread: bool) -> Handle {
    if per_thread && stream == Handle::NULL { Handle::PER_THREAD_STREAM } else { stream }
}

/// The session, if the program's call succeeds.
fn after(original: &OriginalCall) -> Option<&'static Session> {
    (original.run() == sys::SUCCESS).then(session)?
}

/// Reports the dispatches that the program has just seen end, before it can crash or exec and take their totals along.
fn after_wait(original: &OriginalCall) -> Option<()> {
    let session = (original.run() != sys::NOT_READY).then(session)?.filter(|session| session.instruments())?;
    pending::report_urgent(session);
    Some(())
}

fn before_capture() -> Option<()> {
    session().map(contexts::before_capture)
}

const NONE: Pointers = std::ptr::null_mut();

hooks! {
    cuGetProcAddress since 11030 (
        name: *const c_char, found: *mut usize, version: i32, flags: u64
    ) |(real, _), original| {
        let ask = |found, version, flags| real(name, found, version, flags);
        (original.run() == sys::SUCCESS).then(|| lookup::redirect(HOOKS, name, found, ask))
    };
    cuGetProcAddress_v2 since 12000 (
        name: *const c_char, found: *mut usize, version: i32, flags: u64, why: *mut i32
    ) |(real, _), original| {
        let ask = |found, version, flags| real(name, found, version, flags, &mut 0);
        (original.run() == sys::SUCCESS).then(|| lookup::redirect(HOOKS, name, found, ask))
    };

    cuInit since 2000 (flags: u32) |_, original| subscription::start(after(original)?);
    cuProfilerStart since 4000 () |_, _| session().map(|_| ranges::set_profiling(true));
    cuProfilerStop since 4000 () |_, _| session().map(|_| ranges::set_profiling(false));

    cuLaunchKernel | cuLaunchKernel_ptsz since 7000 (
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_bytes: u32,
        stream: Handle, parameters: Pointers, extra: Pointers
        => request = {
            let shape = Shape { grid: [x, y, z], block: [width, height, depth], shared_bytes };
            Request { function, shape, stream: explicit(stream, per_thread), parameters, extra, manner: Manner::Plain }
        }
    ) |(real, per_thread), original| {
        let instead = |clone, own| real(clone, x, y, z, width, height, depth, shared_bytes, stream, own, NONE);
        launch::launch(session()?, &request, original, &instead)
    };
    cuLaunchCooperativeKernel | cuLaunchCooperativeKernel_ptsz since 9000 (
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_bytes: u32,
        stream: Handle, parameters: Pointers
        => request = {
            let shape = Shape { grid: [x, y, z], block: [width, height, depth], shared_bytes };
            let stream = explicit(stream, per_thread);
            Request { function, shape, stream, parameters, extra: NONE, manner: Manner::Cooperative }
        }
    ) |(real, per_thread), original| {
        let instead = |clone, parameters| real(clone, x, y, z, width, height, depth, shared_bytes, stream, parameters);
        launch::launch(session()?, &request, original, &instead)
    };
    cuLaunchKernelEx | cuLaunchKernelEx_ptsz since 11060 (
        config: *const LaunchConfig, function: Handle, parameters: Pointers, extra: Pointers
        => request = {
            let &LaunchConfig { shape, stream, .. } = config.as_ref()?;
            let stream = explicit(stream, per_thread);
            Request { function, shape, stream, parameters, extra, manner: Manner::Configured(config) }
        }
    ) |(real, per_thread), original| {
        launch::launch(session()?, &request, original, &|clone, parameters| real(config, clone, parameters, NONE))
    };

    cuCtxSynchronize since 2000 () |_, original| after_wait(original);
    cuCtxSynchronize_v2 since 13000 (context: Handle) |_, original| after_wait(original);
    cuStreamSynchronize | cuStreamSynchronize_ptsz | cuStreamQuery | cuStreamQuery_ptsz since 7000 (
        stream: Handle
    ) |_, original| after_wait(original);
    cuEventSynchronize | cuEventQuery since 2000 (event: Handle) |_, original| after_wait(original);
    cuMemcpy | cuMemcpy_ptds | cuMemcpyDtoH_v2 | cuMemcpyDtoH_v2_ptds since 7000 (
        to: u64, from: u64, bytes: u64
    ) |_, original| after_wait(original);

    cuModuleLoadData | cuModuleLoadFatBinary since 2000 (module: *mut Handle, image: *const u8) |_, original| {
        images::loaded(after(original)?, Owner::Module(*module), image)
    };
    cuModuleLoadDataEx since 2010 (
        module: *mut Handle, image: *const u8, count: u32, options: usize, values: usize
    ) |_, original| {
        images::loaded(after(original)?, Owner::Module(*module), image)
    };
    cuModuleLoad since 2000 (module: *mut Handle, path: *const c_char) |_, original| {
        images::loaded_file(after(original)?, Owner::Module(*module), CStr::from_ptr(path))
    };
    cuLibraryLoadData since 12000 (
        library: *mut Handle, image: *const u8, jit: usize, jit_values: usize, jit_count: u32,
        options: usize, values: usize, count: u32
    ) |_, original| images::loaded(after(original)?, Owner::Library(*library), image);
    cuLibraryLoadFromFile since 12000 (
        library: *mut Handle, path: *const c_char, jit: usize, jit_values: usize, jit_count: u32,
        options: usize, values: usize, count: u32
    ) |_, original| images::loaded_file(after(original)?, Owner::Library(*library), CStr::from_ptr(path));
    cuLibraryGetModule since 12000 (module: *mut Handle, library: Handle) |_, original| {
        after(original).and_then(|_| images::adopt(*module, library))
    };
    cuKernelGetFunction since 12000 (function: *mut Handle, kernel: Handle) |_, original| {
        images::adopt_function(after(original)?, *function, kernel)
    };
    cuModuleUnload since 2000 (module: Handle) |_, _| teardown::unload(session()?, Owner::Module(module));
    cuLibraryUnload since 12000 (library: Handle) |_, _| teardown::unload(session()?, Owner::Library(library));
    cuLinkAddData_v2 since 6050 (
        link: Handle, kind: i32, data: *const u8, bytes: usize, name: usize, count: u32, options: usize, values: usize
    ) |_, original| images::add_to_link(after(original)?, link, std::slice::from_raw_parts(data, bytes).to_vec());
    cuLinkAddFile_v2 since 6050 (
        link: Handle, kind: i32, path: *const c_char, count: u32, options: usize, values: usize
    ) |_, original| {
        images::add_to_link(after(original)?, link, images::read(CStr::from_ptr(path))?)
    };
    cuLinkComplete since 5050 (link: Handle, cubin: *const *const u8, bytes: usize) |_, original| {
        after(original).and_then(|_| images::complete_link(link, *cubin.as_ref()?))
    };
    cuLinkDestroy since 5050 (link: Handle) |_, _| session().and_then(|_| images::destroy_link(link));

    cuDevicePrimaryCtxRetain since 7000 (context: *mut Handle, device: i32) |_, original| {
        subscription::start(session()?);
        after(original).map(|_| contexts::retain_primary(device, *context))
    };
    cuDevicePrimaryCtxRelease since 7000 (
        device: i32
    ) |_, original| teardown::release_primary(session()?, device, original);
    cuDevicePrimaryCtxRelease_v2 since 11000 (
        device: i32
    ) |_, original| teardown::release_primary(session()?, device, original);
    cuDevicePrimaryCtxReset since 7000 (
        device: i32
    ) |_, original| teardown::reset_primary(session()?, device, original);
    cuDevicePrimaryCtxReset_v2 since 11000 (
        device: i32
    ) |_, original| teardown::reset_primary(session()?, device, original);
    cuCtxDestroy_v2 since 4000 (context: Handle) |_, original| teardown::destroy(session()?, context, original);

    cuMemAlloc_v2 since 3020 (
        start: *mut u64, bytes: u64
    ) |_, original| allocations::add(after(original)?, *start, bytes, Kind::Device);
    cuMemAllocPitch_v2 since 3020 (
        start: *mut u64, pitch: *mut u64, width: u64, height: u64, element: u32
    ) |_, original| {
        allocations::add(after(original)?, *start, *pitch * height, Kind::Device)
    };
    cuMemAllocManaged since 6000 (start: *mut u64, bytes: u64, flags: u32) |_, original| {
        allocations::add(after(original)?, *start, bytes, Kind::Device)
    };
    cuMemAllocAsync | cuMemAllocAsync_ptsz since 11020 (start: *mut u64, bytes: u64, stream: Handle) |_, original| {
        allocations::add(after(original)?, *start, bytes, Kind::Device)
    };
    cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz since 11020 (
        start: *mut u64, bytes: u64, pool: Handle, stream: Handle
    ) |_, original| allocations::add(after(original)?, *start, bytes, Kind::Device);
    cuMemMap since 10020 (start: u64, bytes: u64, offset: u64, memory: u64, flags: u64) |_, original| {
        let session = after(original)?;
        inventory::note_mapping(session, start, bytes);
        allocations::add(session, start, bytes, Kind::Device)
    };
    cuSurfObjectCreate since 5000 (surface: *mut u64, description: *const u8) |_, original| {
        after(original).map(|_| rehearsal::note_surface())
    };
    cuMemAllocHost_v2 since 3020 (start: *mut u64, bytes: u64) |_, original| {
        allocations::add(after(original)?, *start, bytes, Kind::Pinned)
    };
    cuMemHostAlloc since 2020 (start: *mut u64, bytes: u64, flags: u32) |_, original| {
        allocations::add(after(original)?, *start, bytes, Kind::Pinned)
    };
    cuMemHostRegister_v2 since 6050 (start: u64, bytes: u64, flags: u32) |_, original| {
        allocations::add(after(original)?, start, bytes, Kind::Pinned)
    };
    cuMemFree_v2 since 3020 (start: u64) |_, _| allocations::remove(session()?, start, 1);
    cuMemFreeHost | cuMemHostUnregister since 4000 (start: u64) |_, _| allocations::remove(session()?, start, 1);
    cuMemUnmap since 10020 (start: u64, bytes: u64) |_, _| allocations::remove(session()?, start, bytes);
    cuMemFreeAsync | cuMemFreeAsync_ptsz since 11020 (start: u64, stream: Handle) |(_, per_thread), _| {
        let session = session().filter(|session| session.runs_now(explicit(stream, per_thread)))?;
        allocations::remove(session, start, 1)
    };

    cuStreamBeginCapture | cuStreamBeginCapture_ptsz since 10000 (stream: Handle) |_, _| before_capture();
    cuStreamBeginCapture_v2 | cuStreamBeginCapture_v2_ptsz since 10010 (
        stream: Handle, mode: i32
    ) |_, _| before_capture();
    cuStreamBeginCaptureToGraph | cuStreamBeginCaptureToGraph_ptsz since 12030 (
        stream: Handle, graph: Handle, nodes: usize, edges: usize, count: usize, mode: i32
    ) |_, _| before_capture();
    cuGraphInstantiate since 10000 (
        executable: *mut Handle, graph: Handle, culprit: usize, log: usize, bytes: usize
    ) |_, original| {
        graphs::instantiated(after(original)?, *executable, graph)
    };
    cuGraphInstantiate_v2 since 11000 (
        executable: *mut Handle, graph: Handle, culprit: usize, log: usize, bytes: usize
    ) |_, original| {
        graphs::instantiated(after(original)?, *executable, graph)
    };
    cuGraphInstantiateWithFlags since 11040 (executable: *mut Handle, graph: Handle, flags: u64) |_, original| {
        graphs::instantiated(after(original)?, *executable, graph)
    };
    cuGraphInstantiateWithParams | cuGraphInstantiateWithParams_ptsz since 12000 (
        executable: *mut Handle, graph: Handle, parameters: usize
    ) |_, original| graphs::instantiated(after(original)?, *executable, graph);
    cuGraphExecUpdate since 10020 (executable: Handle, graph: Handle, culprit: usize, result: usize) |_, original| {
        graphs::updated(after(original)?, executable, graph)
    };
    cuGraphExecUpdate_v2 since 12000 (executable: Handle, graph: Handle, result: usize) |_, original| {
        graphs::updated(after(original)?, executable, graph)
    };
    cuGraphExecKernelNodeSetParams since 10010 (
        executable: Handle, node: Handle, new: *const KernelNode
    ) |_, original| {
        let session = after(original)?;
        let (function, shape, parameters, extra) = ((*new).function, (*new).shape, (*new).parameters, (*new).extra);
        let new = KernelNode { function, shape, parameters, extra, ..KernelNode::default() };
        graphs::node_changed(session, executable, node, &new)
    };
    cuGraphExecKernelNodeSetParams_v2 since 12000 (
        executable: Handle, node: Handle, new: *const KernelNode
    ) |_, original| {
        graphs::node_changed(after(original)?, executable, node, &*new)
    };
    cuGraphExecNodeSetParams since 12020 (
        executable: Handle, node: Handle, new: *const NodeParameters
    ) |(real, _), original| {
        let session = after(original)?;
        match (*new).kind {
            sys::NODE_KERNEL => return graphs::node_changed(session, executable, node, &(*new).kernel),
            // The child's handle is the first word of the union.
            sys::NODE_GRAPH => _ = graphs::child_changed(session, (*new).kernel.function),
            _ => {}
        }
        graphs::changed_otherwise(session, executable, node, &|twin, node| real(twin, node, new))
    };
    cuGraphExecMemcpyNodeSetParams | cuGraphExecMemsetNodeSetParams since 10020 (
        executable: Handle, node: Handle, new: usize, context: Handle
    ) |(real, _), original| {
        graphs::changed_otherwise(after(original)?, executable, node, &|twin, node| real(twin, node, new, context))
    };
    cuGraphExecHostNodeSetParams since 10020 (executable: Handle, node: Handle, new: usize) |(real, _), original| {
        graphs::changed_otherwise(after(original)?, executable, node, &|twin, node| real(twin, node, new))
    };
    cuGraphExecEventRecordNodeSetEvent | cuGraphExecEventWaitNodeSetEvent since 11010 (
        executable: Handle, node: Handle, new: usize
    ) |(real, _), original| {
        graphs::changed_otherwise(after(original)?, executable, node, &|twin, node| real(twin, node, new))
    };
    cuGraphExecChildGraphNodeSetParams since 11010 (
        executable: Handle, node: Handle, new: Handle
    ) |(real, _), original| {
        graphs::child_changed(after(original)?, new);
        graphs::changed_otherwise(session()?, executable, node, &|twin, node| real(twin, node, new))
    };
    cuGraphNodeSetEnabled since 11060 (executable: Handle, node: Handle, enabled: u32) |(real, _), original| {
        graphs::node_switched(after(original)?, executable, node, &|twin, node| real(twin, node, enabled))
    };
    cuGraphLaunch | cuGraphLaunch_ptsz since 10000 (executable: Handle, stream: Handle) |(_, per_thread), original| {
        match session() {
            Some(session) => graphs::launch(session, executable, explicit(stream, per_thread), original),
            // The program goes on without the daemon, and its own executable does not fit patched code.
            None => Standstill::begin().map(|standstill| standstill.bar_all()),
        }
    };
    cuGraphDestroyNode since 10000 (node: Handle) |_, original| {
        after(original).and_then(|_| graphs::node_destroyed(node))
    };
    cuGraphDestroy since 10000 (graph: Handle) |_, original| graphs::destroy(session()?, graph, original);
    cuGraphExecDestroy since 10000 (executable: Handle) |_, _| graphs::destroy_executable(session()?, executable);
}
