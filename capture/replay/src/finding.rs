//! Finds the [`Code`] of a version, in the way of the capture's vendor.

use anyhow::bail;
use omniprobe_arch::Vendor;
use omniprobe_capture::Capture;

use crate::code::Code;
use crate::{amd, cuda, names};

impl Code {
    /// The captured kernel.
    pub fn original(capture: &Capture) -> anyhow::Result<Self> {
        let (code, gpu) = (Self::captured(capture), &capture.description.architecture);
        match Vendor::of(gpu) {
            Some(Vendor::Amd) => amd::Kernel::new(&code).map(|_| code),
            // A closed library's file need make sense to nobody but the driver.
            Some(Vendor::Nvidia) => Ok(code),
            _ => bail!("it was made on {gpu}, which this omniprobe does not know; use a newer one"),
        }
    }

    /// The kernel of this `name`, or else the one that corresponds to the captured one, in a file that a compiler wrote.
    pub fn in_file(capture: &Capture, file: &[u8], name: Option<&str>) -> anyhow::Result<Self> {
        let kernels = match Vendor::of(&capture.description.architecture) {
            Some(Vendor::Nvidia) => cuda::kernels(&capture.description, file)?,
            _ => amd::kernels(capture, file)?,
        };
        let (symbol, index) = names::choose(&capture.description, &kernels.symbols, name)?;
        Ok(Self::new(capture, &kernels.files[*index], symbol))
    }

    /// The kernel's raw symbol.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }
}
