//! HIP's module API and CUDA's driver API, whose functions differ only in their names.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::ensure;
use libloading::Library;

/// Where `hipDeviceProp_t` of ROCm 6 and later has `gcnArchName`, and a size that it fits in.
const ARCHITECTURE_AT: usize = 1160;
const PROPERTY_BYTES: usize = 4096;
/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR` and `_MINOR`.
const COMPUTE_CAPABILITY: [i32; 2] = [75, 76];

type Handle = *mut c_void;

/// Calls a function that returns a status, and fails unless that is 0. The signature follows from the arguments' types.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)*) => {{
        let (library, name): (&Library, &str) = (&$library, $name);
        // SAFETY: each use gives the types that the function's header has, and pointers to what it reads and writes.
        #[allow(clippy::macro_metavars_in_unsafe, reason = "the arguments are plain values")]
        let status = unsafe { library.get::<unsafe extern "C" fn($($type),*) -> u32>(name)?($($argument),*) };
        ensure!(status == 0, "{name} failed with status {status:#x}");
    }};
}

/// It stays loaded, since a runtime starts threads.
fn open(library: &Path) -> anyhow::Result<ManuallyDrop<Library>> {
    // SAFETY: this process exists to run the library.
    Ok(ManuallyDrop::new(unsafe { Library::new(library) }?))
}

/// Calls a function that takes flags or nothing, with 0.
pub fn call(library: &Path, function: &str) -> anyhow::Result<()> {
    call!(*open(library)?, function, 0 => u32);
    Ok(())
}

/// A runtime, with its first GPU current.
pub struct Runtime<'a> {
    path: &'a Path,
    library: ManuallyDrop<Library>,
    is_hip: bool,
}

impl<'a> Runtime<'a> {
    pub fn open(path: &'a Path) -> anyhow::Result<Self> {
        let is_hip = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64"));
        let runtime = Self { path, library: open(path)?, is_hip };
        call!(runtime.library, runtime.name("hipInit", "cuInit"), 0 => u32);
        if !is_hip {
            let mut context = null_mut();
            call!(runtime.library, "cuDevicePrimaryCtxRetain", &mut context => &mut Handle, 0 => i32);
            call!(runtime.library, "cuCtxSetCurrent", context => Handle);
        }
        Ok(runtime)
    }

    fn name(&self, hips: &'static str, cudas: &'static str) -> &'static str {
        if self.is_hip { hips } else { cudas }
    }

    pub fn describe(&self) -> anyhow::Result<String> {
        let text = |bytes: &[u8]| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned();
        let (mut name, mut version) = ([0u8; 256], 0);
        let get_name = self.name("hipDeviceGetName", "cuDeviceGetName");
        call!(self.library, get_name, name.as_mut_ptr() => *mut u8, name.len() as i32 => i32, 0 => i32);
        call!(self.library, self.name("hipRuntimeGetVersion", "cuDriverGetVersion"), &mut version => &mut i32);
        if self.is_hip {
            let mut properties = [0u64; PROPERTY_BYTES / 8];
            call!(self.library, "hipGetDevicePropertiesR0600", properties.as_mut_ptr() => *mut u64, 0 => i32);
            let architecture = text(&bytemuck::bytes_of(&properties)[ARCHITECTURE_AT..]);
            let (major, minor, patch) = (version / 10_000_000, version / 100_000 % 100, version % 100_000);
            return Ok(format!("{architecture}\n{}, HIP {major}.{minor}.{patch}", text(&name)));
        }
        let mut capability = [0; 2];
        for (value, attribute) in capability.iter_mut().zip(COMPUTE_CAPABILITY) {
            call!(self.library, "cuDeviceGetAttribute", value => &mut i32, attribute => i32, 0 => i32);
        }
        let [major, minor] = capability;
        Ok(format!("sm_{major}{minor}\n{}, CUDA {}.{}", text(&name), version / 1000, version % 1000 / 10))
    }

    /// Loads a code object, PTX or HIP source, and gives one of its kernels.
    pub fn load(&self, file: &Path, kernel: &CStr) -> anyhow::Result<Handle> {
        let mut image = std::fs::read(file)?;
        if file.extension().is_some_and(|extension| extension == "hip") {
            image = self.compile(&CString::new(image)?)?;
        }
        // PTX must end with NUL, and HIP may read the image until the module is unloaded.
        image.push(0);
        let (image, mut module, mut function) = (image.leak().as_ptr(), null_mut(), null_mut());
        let [load, find] = [
            self.name("hipModuleLoadData", "cuModuleLoadData"),
            self.name("hipModuleGetFunction", "cuModuleGetFunction"),
        ];
        call!(self.library, load, &mut module => &mut Handle, image => *const u8);
        call!(self.library, find, &mut function => &mut Handle, module => Handle, kernel.as_ptr() => *const c_char);
        Ok(function)
    }

    fn compile(&self, source: &CStr) -> anyhow::Result<Vec<u8>> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().replace("amdhip64", "hiprtc");
        let (hiprtc, mut program, mut bytes) = (open(&self.path.with_file_name(name))?, null_mut(), 0);
        call!(
            hiprtc, "hiprtcCreateProgram", &mut program => &mut Handle, source.as_ptr() => *const c_char,
            c"kernels.hip".as_ptr() => *const c_char, 0 => i32, null() => *const u8, null() => *const u8
        );
        call!(hiprtc, "hiprtcCompileProgram", program => Handle, 0 => i32, null() => *const u8);
        call!(hiprtc, "hiprtcGetCodeSize", program => Handle, &mut bytes => &mut usize);
        let mut code = vec![0u8; bytes];
        call!(hiprtc, "hiprtcGetCode", program => Handle, code.as_mut_ptr() => *mut u8);
        Ok(code)
    }

    /// Gives the address of a copy on the device.
    pub fn upload(&self, values: &[u32]) -> anyhow::Result<u64> {
        let (mut address, bytes) = (0, size_of_val(values));
        call!(self.library, self.name("hipMalloc", "cuMemAlloc_v2"), &mut address => &mut u64, bytes => usize);
        let copy = self.name("hipMemcpyHtoD", "cuMemcpyHtoD_v2");
        call!(self.library, copy, address => u64, values.as_ptr() => *const u32, bytes => usize);
        Ok(address)
    }

    pub fn download(&self, address: u64, count: usize) -> anyhow::Result<Vec<u32>> {
        let (mut values, copy) = (vec![0u32; count], self.name("hipMemcpyDtoH", "cuMemcpyDtoH_v2"));
        call!(self.library, copy, values.as_mut_ptr() => *mut u32, address => u64, count * 4 => usize);
        Ok(values)
    }

    /// Launches a kernel whose arguments are all `buffers`.
    pub fn launch(&self, kernel: Handle, workgroups: usize, threads: usize, buffers: &mut [u64]) -> anyhow::Result<()> {
        let mut arguments: Vec<_> = buffers.iter_mut().map(std::ptr::from_mut).collect();
        call!(
            self.library, self.name("hipModuleLaunchKernel", "cuLaunchKernel"), kernel => Handle,
            workgroups as u32 => u32, 1 => u32, 1 => u32, threads as u32 => u32, 1 => u32, 1 => u32, 0 => u32,
            null_mut() => Handle, arguments.as_mut_ptr() => *mut *mut u64, null_mut() => Handle
        );
        Ok(())
    }
}
