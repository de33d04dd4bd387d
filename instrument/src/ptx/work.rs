//! What NVIDIA's machine code executes besides its probed accesses.
//!
//! A patched kernel has no probes for blocks, so the accesses tell how often the code around them runs.

use std::collections::BTreeSet;
use std::ops::Range;

use omniprobe_codeobj::cubin_code::Function;
use omniprobe_codeobj::sass::{self, INSTRUCTION_BYTES, Instruction, Operation};
use omniprobe_codeobj::sass_work::{self, Work};
use omniprobe_transport::{AccessKind, AccessSite, Site, SiteKind, Spill, Stretch};

use super::patch::site_at;

/// The basic blocks of `kernel`, and its instructions that access local memory.
///
/// Their anchors are the sites of a patch that has no scope.
pub fn read(kernel: &Function, architecture: u32) -> (Vec<Stretch>, Vec<Spill>) {
    let instructions: Vec<_> = sass_work::instructions(kernel.code, architecture).collect();
    let (mut starts, mut loops) = (BTreeSet::new(), Vec::new());
    for &(offset, work) in &instructions {
        if let Work::Branch(target) = work {
            starts.insert(target);
            loops.extend((target < offset).then_some(target..offset));
        }
        starts.extend(matches!(work, Work::Branch(_) | Work::Exit).then_some(offset + INSTRUCTION_BYTES as u64));
    }
    // A patch numbers the kernel's sites in the order of its code, and gives a copy two, or three if it is cached.
    let sites_of = |(offset, instruction)| match instruction {
        Instruction::Access(access) => {
            vec![offset; 1 + usize::from(access.operation == Operation::Copy) + usize::from(access.is_cached_copy)]
        }
        _ => Vec::new(),
    };
    let sites: Vec<u64> = sass::memory_instructions(kernel.code, architecture).flat_map(sites_of).collect();
    let has_site = |body: &Range<u64>| {
        sites.get(sites.partition_point(|&site| site < body.start)).is_some_and(|site| body.contains(site))
    };
    let unprobed_loops: Vec<_> = loops.iter().filter(|body| !has_site(body)).collect();

    let (mut stretches, mut spills) = (Vec::new(), Vec::new());
    for block in instructions.chunk_by(|_, (next, _)| !starts.contains(next)) {
        let mut stretch = Stretch::default();
        stretch.anchors = anchors(&sites, block[0].0, block[block.len() - 1].0);
        stretch.is_in_unprobed_loop = unprobed_loops.iter().any(|body| body.contains(&block[0].0));
        for &(offset, work) in block {
            let name = if let Work::Like(name) = work { name } else { "add" };
            *stretch.instructions.entry(name.into()).or_default() += 1;
            if let Work::Local { is_store, bytes } = work {
                let kind = if is_store { AccessKind::Write } else { AccessKind::Read };
                let kind = SiteKind::Access(AccessSite { kind, bytes, ..AccessSite::default() });
                let is_in_loop = loops.iter().any(|body| body.contains(&offset));
                let mut spill = Spill::new(Site { kind, ..site_at(kernel, offset) }, is_in_loop);
                spill.anchors = stretch.anchors.clone();
                spills.push(spill);
            }
        }
        stretches.push(stretch);
    }
    (stretches, spills)
}

/// A block's own sites. One that has none is taken to run as often as the rarer of the sites around it.
fn anchors(sites: &[u64], first: u64, last: u64) -> Vec<Vec<u32>> {
    let own = sites.partition_point(|&site| site < first) as u32..sites.partition_point(|&site| site <= last) as u32;
    if !own.is_empty() {
        return vec![own.collect()];
    }
    let next = Some(own.end).filter(|&next| (next as usize) < sites.len());
    own.start.checked_sub(1).into_iter().chain(next).map(|site| vec![site]).collect()
}
