//! The functions of libdrm that the runtime calls. They give zero, or an errno with a minus sign.

use std::ffi::{c_char, c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use omniprobe_softgpu::CLOCK_MHZ;

use crate::driver::{self, Driver, VirtualMemory, sys};

const DRM_VERSION: (u32, u32) = (3, 57);

/// Its address stands for every libdrm device. It is true while a device is being opened.
static DEVICE: AtomicBool = AtomicBool::new(false);

type Device = *const AtomicBool;

fn driver_of(device: Device) -> Option<&'static Driver> {
    Driver::current().filter(|_| std::ptr::eq(device, &DEVICE))
}

fn driver_of_import(import: u64) -> Option<&'static Driver> {
    Driver::current().filter(|_| VirtualMemory::is_handle(import))
}

fn status(result: Result<(), c_int>) -> c_int {
    result.map_or_else(|errno| -errno, |()| 0)
}

fn open_device() -> c_int {
    // SAFETY: the path is a C string.
    unsafe { libc::open(driver::DEVICE.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC) }
}

interpose!(drmOpenRender(minor: c_int) -> c_int { Driver::current().map(|_| open_device()) });

interpose!(amdgpu_device_initialize(descriptor: c_int, major: *mut u32, minor: *mut u32, device: *mut Device) -> c_int {
    Driver::current().map(|_| {
        DEVICE.store(true, SeqCst);
        // SAFETY: the caller passes places for the results.
        unsafe { ((*major, *minor), *device) = (DRM_VERSION, &DEVICE) };
        0
    })
});

interpose!(amdgpu_device_deinitialize(device: Device) -> c_int {
    std::ptr::eq(device, &DEVICE).then(|| {
        DEVICE.store(false, SeqCst);
        0
    })
});

// The runtime asks once as it opens a device, and maps all ordinary memory from that descriptor. Each later call is
// for the host's view of a buffer of the virtual memory API, and those buffers lie in a file of their own.
interpose!(amdgpu_device_get_fd(device: Device) -> c_int {
    driver_of(device).map(|driver| {
        if DEVICE.swap(false, SeqCst) { open_device() } else { driver.memory.virtual_memory.descriptor().unwrap_or(-1) }
    })
});

interpose!(amdgpu_get_marketing_name(device: Device) -> *mut c_char {
    driver_of(device).map(|_| crate::model::MARKETING_NAME.as_ptr().cast_mut())
});

interpose!(amdgpu_query_gpu_info(device: Device, info: *mut sys::GpuInfo) -> c_int {
    driver_of(device).map(|driver| {
        let (family_id, counter_khz) = (driver.model.emulation.family_id, CLOCK_MHZ * 1000);
        // SAFETY: the caller passes a place for the result.
        unsafe { info.write(sys::GpuInfo { family_id, counter_khz, ..bytemuck::Zeroable::zeroed() }) };
        0
    })
});

interpose!(amdgpu_bo_import(device: Device, kind: c_int, descriptor: c_int, result: *mut sys::Imported) -> c_int {
    driver_of(device).map(|driver| {
        let imported = driver.memory.virtual_memory.import(descriptor);
        // SAFETY: the caller passes a place for the result.
        status(imported.map(|imported| unsafe { result.write(imported) }))
    })
});

interpose!(amdgpu_bo_free(import: u64) -> c_int {
    driver_of_import(import).map(|driver| status(driver.memory.virtual_memory.release(import)))
});

interpose!(amdgpu_bo_export(import: u64, kind: c_int, name: *mut u32) -> c_int {
    driver_of_import(import).map(|driver| {
        let exported = match kind {
            sys::EXPORT_AS_DMABUF => driver.memory.virtual_memory.export(import).map(c_int::cast_unsigned),
            _ => driver.memory.virtual_memory.first_page(import),
        };
        // SAFETY: the caller passes a place for the result.
        status(exported.map(|exported| unsafe { name.write(exported) }))
    })
});

// The request for the offset at which the host maps a buffer. The buffer's name is its first page.
interpose!(drmCommandWriteRead(descriptor: c_int, command: c_ulong, data: *mut u64, bytes: c_ulong) -> c_int {
    let is_ours = |driver: &&Driver| driver.memory.virtual_memory.descriptor() == Some(descriptor);
    Driver::current().filter(is_ours).map(|_| {
        if command != sys::GEM_MMAP {
            return -libc::EINVAL;
        }
        // SAFETY: the caller passes a union of the name, in its low half, and the offset.
        unsafe { *data = u64::from(*data as u32) * sys::PAGE_BYTES };
        0
    })
});

interpose!(amdgpu_bo_va_op(import: u64, offset: u64, bytes: u64, address: u64, flags: u64, operation: u32) -> c_int {
    driver_of_import(import).map(|driver| {
        let (memory, space) = (&driver.memory.virtual_memory, &driver.memory.space);
        status(match operation {
            // SAFETY: the runtime has reserved the addresses, and keeps them until it has unmapped the buffer.
            sys::VA_MAP => unsafe { memory.map(space, import, offset, address, bytes, flags != 0) },
            sys::VA_UNMAP => memory.unmap(space, import, address),
            _ => Err(libc::EINVAL),
        })
    })
});

// Only memory that is shared between processes needs these, and libdrm must never see one of our handles.
interpose!(amdgpu_bo_cpu_map | amdgpu_bo_query_info | amdgpu_bo_set_metadata(import: u64, data: *mut c_void) -> c_int {
    driver_of_import(import).map(|_| -libc::ENOSYS)
});
