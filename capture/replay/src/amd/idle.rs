//! An agent that runs nothing, and whose memory is all filler. It is for fuzzing.

use omniprobe_capture::{PAGE_BYTES, Page};
use omniprobe_softgpu::DispatchPacket;

use super::Agent;
use super::kernel::Kernel;
use crate::device::{DeviceMemory, FILLER, Unsaved};

/// It holds what it has shared.
#[derive(Default)]
pub struct Idle(Vec<Vec<u64>>);

impl Agent for Idle {
    fn load(&mut self, kernel: &Kernel, wish: u64) -> anyhow::Result<u64> {
        let delta = wish + PAGE_BYTES as u64;
        kernel.image(delta).map(|_| delta)
    }

    fn share(&mut self, bytes: usize) -> anyhow::Result<u64> {
        Ok(self.0.push_mut(vec![0; bytes.div_ceil(8)]).as_mut_ptr() as u64)
    }

    fn queue(&self) -> u64 {
        0
    }

    fn run(&mut self, _: &Kernel, _: DispatchPacket) -> anyhow::Result<u64> {
        Ok(0)
    }
}

impl DeviceMemory for Idle {
    fn write(&mut self, _: &[(u64, &Page)]) -> anyhow::Result<()> {
        Ok(())
    }

    fn read(&mut self, addresses: &[u64], take: &mut dyn FnMut(u64, &Page)) -> anyhow::Result<()> {
        addresses.iter().for_each(|&address| take(address, &FILLER));
        Ok(())
    }

    fn unsaved(&self) -> Unsaved {
        Unsaved::Touched(Vec::new())
    }
}
