//! Compiles PTX with the driver's linker, and keeps the results on disk by content.

use std::ffi::CStr;
use std::io::Write;
use std::path::Path;
use std::ptr::null_mut;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::driver::{Driver, Outcome, get};
use super::session::Session;
use super::sys::{self, Handle};

const LOG_BYTES: usize = 4096;

/// The cubin for `ptx`. A context of that `architecture` must be current.
pub fn compile(session: &Session, architecture: u32, ptx: &str, max_registers: u32) -> Outcome<Vec<u8>> {
    let version = get(|version| session.driver.version(version))?;
    let name = format!("{:032x}-sm_{architecture}-r{max_registers}-{version}.v1", xxh3_128(ptx.as_bytes()));
    cached(session, &name, || {
        let mut cubin = link(&session.driver, ptx, max_registers)?;
        omniprobe_codeobj::cubin::remove_yields(&mut cubin, omniprobe_instrument::ptx::abi::PROBE_PREFIX);
        Ok(cubin)
    })
}

/// The cubin that the cache has under `name`, or else what `make` gives.
pub fn cached(session: &Session, name: &str, make: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome<Vec<u8>> {
    let path = session.client.settings().cache.as_ref().map(|cache| Path::new(cache).join("cuda").join(name));
    if let Some(cubin) = path.as_deref().and_then(read) {
        return Ok(cubin);
    }
    let cubin = make()?;
    if let Some(path) = path {
        // A cache that cannot be written only costs time.
        let _ = write(&path, &cubin);
    }
    Ok(cubin)
}

pub fn load(driver: &Driver, cubin: &[u8]) -> Outcome<Handle> {
    // SAFETY: this is a whole cubin, which the driver copies.
    Ok(get(|module| unsafe { driver.load_module(module, cubin.as_ptr()) })?)
}

/// A cached file is the cubin and then its checksum.
fn read(path: &Path) -> Option<Vec<u8>> {
    let file = std::fs::read(path).ok()?;
    let (cubin, checksum) = file.split_last_chunk()?;
    (xxh3_64(cubin) == u64::from_le_bytes(*checksum)).then(|| cubin.to_vec())
}

fn write(path: &Path, cubin: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[cubin, &xxh3_64(cubin).to_le_bytes()].concat())?;
    Ok(file.persist(path).map(drop)?)
}

fn link(driver: &Driver, ptx: &str, max_registers: u32) -> Outcome<Vec<u8>> {
    let source = [ptx.as_bytes(), b"\0"].concat();
    let mut log = vec![0u8; LOG_BYTES + 1];
    let mut options = [sys::JIT_MAX_REGISTERS, sys::JIT_ERROR_LOG, sys::JIT_ERROR_LOG_BYTES];
    let mut values = [max_registers as usize, log.as_mut_ptr() as usize, LOG_BYTES];
    // SAFETY: the options and the log outlive the link, and the cubin is copied before the link is destroyed.
    let linked = unsafe {
        let link =
            get(|link| driver.create_link(options.len() as u32, options.as_mut_ptr(), values.as_mut_ptr(), link))?;
        let (name, kind) = (c"clone".as_ptr(), sys::JIT_INPUT_PTX);
        let cubin = driver
            .add_to_link(link, kind, source.as_ptr(), source.len(), name, 0, null_mut(), null_mut())
            .and_then(|()| get(|(cubin, bytes): &mut _| driver.complete_link(link, cubin, bytes)))
            .map(|(cubin, bytes)| std::slice::from_raw_parts(cubin, bytes).to_vec());
        let _ = driver.destroy_link(link);
        cubin
    };
    linked.map_err(|failure| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        let cause = log.lines().next().map_or_else(|| failure.into(), |line| line.trim().to_owned());
        format!("its clone does not compile: {cause}")
    })
}
