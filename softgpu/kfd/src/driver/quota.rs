//! Counts how much of each GPU's memory is in use.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use crate::model::MEMORY_BYTES;

/// The bytes in use, by the GPU's id. Clones share their counts.
#[derive(Clone, Default)]
pub struct Quota(Arc<Mutex<BTreeMap<u32, u64>>>);

/// Some of a GPU's memory, which is given back when this is dropped.
pub struct Share {
    quota: Quota,
    pub gpu_id: u32,
    pub bytes: u64,
}

impl Quota {
    pub fn available(&self, gpu_id: u32) -> u64 {
        MEMORY_BYTES - self.0.lock().unwrap().get(&gpu_id).unwrap_or(&0)
    }

    pub fn take(&self, gpu_id: u32, bytes: u64) -> Result<Share, c_int> {
        let mut counts = self.0.lock().unwrap();
        let used = counts.entry(gpu_id).or_default();
        *used = used.checked_add(bytes).filter(|&used| used <= MEMORY_BYTES).ok_or(libc::ENOMEM)?;
        Ok(Share { quota: self.clone(), gpu_id, bytes })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.quota.0.lock().unwrap().entry(self.gpu_id).and_modify(|used| *used -= self.bytes);
    }
}
