//! A card's memory at the capture's addresses, and the variables of the modules that have been loaded.

use std::ops::Range;

use anyhow::{Context, ensure};
use omniprobe_capture::{PAGE_BYTES, Page, Pages};

use super::layout::{Layout, overlapping, rounded};
use super::sys::{self, Access, Driver, Handle, Properties, get};
use crate::addresses::AddressTaken;
use crate::device::{DeviceMemory, FILLER, Unsaved};

const STAGING_PAGES: usize = 4096;

pub struct Memory {
    pub driver: Driver,
    pub stream: Handle,
    layout: Layout,
    /// In order. The driver copies no byte beyond a variable, so the rest of its page reads as zeros.
    variables: Vec<Range<u64>>,
    unsaved: Vec<u64>,
}

impl Memory {
    /// The `layout` has been reserved, and a context of `device` is current.
    pub fn new(driver: Driver, device: i32, layout: Layout, saved: &Pages) -> anyhow::Result<Self> {
        let (properties, access) = (Properties::on_device(device), Access::for_device(device));
        let unit = get(|bytes| driver.granularity(bytes, &properties, sys::GRANULARITY_MINIMUM))?;
        for Range { start, end } in rounded(&layout.on_device, unit.max(1) as u64) {
            let memory = get(|memory| driver.create(memory, end - start, &properties, 0))
                .with_context(|| format!("the GPU cannot give {} MiB of memory; free some", (end - start) >> 20))?;
            driver.map(start, end - start, 0, memory, 0)?;
            driver.set_access(start, end - start, &access, 1)?;
        }
        layout.on_host.iter().try_for_each(|range| pin(&driver, range))?;

        let pages = layout.on_device.iter().chain(&layout.on_host).flat_map(|range| range.clone().step_by(PAGE_BYTES));
        let mut unsaved = Vec::from_iter(pages.filter(|&page| saved.get(page).is_none()));
        unsaved.sort_unstable();
        let filler = Vec::from_iter(unsaved.iter().map(|&page| (page, &FILLER)));
        let stream = get(|stream| driver.create_stream(stream, 0))?;
        let mut memory = Self { driver, stream, layout, variables: Vec::new(), unsaved };
        memory.write(&filler)?;
        Ok(memory)
    }

    pub fn add_variables(&mut self, variables: impl Iterator<Item = Range<u64>>) {
        self.variables.extend(variables);
        self.variables.sort_by_key(|range| range.start);
        self.variables.dedup();
    }

    pub fn download(&self, start: u64, bytes: &mut [u8]) -> anyhow::Result<()> {
        // SAFETY: the copy has ended before the buffer is given back.
        unsafe { self.driver.download(bytes.as_mut_ptr(), start, bytes.len(), self.stream) }?;
        Ok(self.driver.synchronize(self.stream)?)
    }

    fn upload(&self, start: u64, bytes: &[u8]) -> anyhow::Result<()> {
        // SAFETY: as above.
        unsafe { self.driver.upload(start, bytes.as_ptr(), bytes.len(), self.stream) }?;
        Ok(self.driver.synchronize(self.stream)?)
    }

    /// The parts of so many pages from `start` that exist: each one's address, whether it is the host's, and its place.
    fn parts(&self, start: u64, pages: usize) -> Vec<(u64, bool, Range<usize>)> {
        let (range, mut parts) = (start..start + (pages * PAGE_BYTES) as u64, Vec::new());
        for (sorted, is_on_host) in
            [(&self.layout.on_device, false), (&self.variables, false), (&self.layout.on_host, true)]
        {
            let place =
                |part: Range<u64>| (part.start, is_on_host, (part.start - start) as usize..(part.end - start) as usize);
            parts.extend(overlapping(sorted, &range).map(place));
        }
        parts
    }
}

impl DeviceMemory for Memory {
    fn write(&mut self, pages: &[(u64, &Page)]) -> anyhow::Result<()> {
        let mut staging = Vec::new();
        for run in runs(pages, |page| page.0) {
            staging.clear();
            run.iter().for_each(|(_, page)| staging.extend_from_slice(*page));
            for (start, is_on_host, place) in self.parts(run[0].0, run.len()) {
                let bytes = &staging[place];
                match is_on_host {
                    // SAFETY: this process has mapped those addresses, and the GPU is idle.
                    true => unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as *mut u8, bytes.len()) },
                    false => self.upload(start, bytes)?,
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()> {
        let mut staging = Vec::new();
        for run in runs(addresses, |&address| address) {
            staging.clear();
            staging.resize(run.len() * PAGE_BYTES, 0);
            for (start, is_on_host, place) in self.parts(run[0], run.len()) {
                let bytes = &mut staging[place];
                match is_on_host {
                    // SAFETY: as for writing.
                    true => unsafe {
                        std::ptr::copy_nonoverlapping(start as *const u8, bytes.as_mut_ptr(), bytes.len())
                    },
                    false => self.download(start, bytes)?,
                }
            }
            run.iter().zip(staging.as_chunks().0).for_each(|(&address, page)| take(address, page));
        }
        Ok(())
    }

    fn unsaved(&self) -> Unsaved {
        Unsaved::All(self.unsaved.clone())
    }
}

/// Splits sorted pages into runs of neighbours that the staging buffer holds.
fn runs<T>(pages: &[T], address: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
    let neighbours = pages.chunk_by(move |first, second| address(first) + PAGE_BYTES as u64 == address(second));
    neighbours.flat_map(|run| run.chunks(STAGING_PAGES))
}

/// If the addresses are not free, the driver gives others and reports success.
pub fn reserve(driver: &Driver, range: &Range<u64>) -> anyhow::Result<()> {
    let cause = match get(|address| driver.reserve(address, range.end - range.start, 0, range.start, 0)) {
        Ok(address) if address == range.start => return Ok(()),
        Ok(_) => "the driver gave others".into(),
        Err(failure) => failure.to_string(),
    };
    Err(AddressTaken { range: range.clone(), cause }.into())
}

fn pin(driver: &Driver, range: &Range<u64>) -> anyhow::Result<()> {
    // SAFETY: this process has mapped the range for the rest of its life.
    unsafe { driver.pin(range.start, range.end - range.start, sys::HOST_REGISTER_DEVICE_MAP) }?;
    ensure!(
        get(|address| driver.pinned_address(address, range.start, 0))? == range.start,
        AddressTaken { range: range.clone(), cause: "this GPU knows pinned memory by other addresses".into() }
    );
    Ok(())
}
