//! Kernels that run with no runtime and no driver. Their machine code came from `llvm-mc`, and is for gfx9 unless its name says otherwise.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use omniprobe_arch::{ARCHITECTURES, Architecture, Encoding, GFX942};
use omniprobe_codeobj::KernelDescriptor;
use omniprobe_isa::Cause;

use crate::{AddressSpace, DispatchPacket, Error, Gpu, Host, Launch, Queue, Scheduler};

/// Stores each work-item's global id in the cell of that number.
#[rustfmt::skip]
const STORE_IDS: &[u32] = &[
    0xc006_0100, 0x0000_0000, // s_load_dwordx2 s[4:5], s[0:1], 0
    0xd1fd_0001, 0x0401_0c02, // v_lshl_add_u32 v1, s2, 6, v0
    0x2400_0282, // v_lshlrev_b32 v0, 2, v1
    0xbf8c_c07f, // s_waitcnt lgkmcnt(0)
    0xdc70_8000, 0x0004_0100, // global_store_dword v0, v1, s[4:5]
    0xbf81_0000, // s_endpgm
];

#[rustfmt::skip]
const STORE_IDS_ON_GFX11: &[u32] = &[
    0xf404_0000, 0xf800_0000, // s_load_b64 s[0:1], s[0:1], null
    0xd646_0000, 0x0401_0c02, // v_lshl_add_u32 v0, s2, 6, v0
    0x3002_0082, // v_lshlrev_b32 v1, 2, v0
    0xbf89_fc07, // s_waitcnt lgkmcnt(0)
    0xdc6a_0000, 0x0000_0001, // global_store_b32 v1, v0, s[0:1]
    0xbfb0_0000, // s_endpgm
];

#[rustfmt::skip]
const STORE_IDS_ON_GFX12: &[u32] = &[
    0xf400_2000, 0xf800_0000, // s_load_b64 s[0:1], s[0:1], 0
    0xd646_0000, 0x0401_0c75, // v_lshl_add_u32 v0, ttmp9, 6, v0
    0x3002_0082, // v_lshlrev_b32 v1, 2, v0
    0xbf89_fc07, // s_waitcnt lgkmcnt(0)
    0xee06_8000, 0x0000_0000, 0x0000_0001, // global_store_b32 v1, v0, s[0:1]
    0xbfb0_0000, // s_endpgm
];

/// Each workgroup waits until the first cell holds 3 minus its id, and then adds one. So the last has to go first.
#[rustfmt::skip]
const COUNT_DOWN: &[u32] = &[
    0xc006_0100, 0x0000_0000, // s_load_dwordx2 s[4:5], s[0:1], 0
    0x8083_0283, // s_sub_u32 s3, 3, s2
    0xbf8c_c07f, // s_waitcnt lgkmcnt(0)
    0xdc50_8000, 0x0104_0000, // global_load_dword v1, v0, s[4:5]
    0xbf8c_0f70, // s_waitcnt vmcnt(0)
    0x7d9a_0203, // v_cmp_ne_u32 vcc, s3, v1
    0xbf87_fffb, // s_cbranch_vccnz -5
    0x6802_0281, // v_add_u32 v1, 1, v1
    0xdc70_8000, 0x0004_0100, // global_store_dword v0, v1, s[4:5]
    0xbf81_0000, // s_endpgm
];

// Where things lie in a test's memory. The queue's indices are where `amd_queue_t` has them.
const DESCRIPTOR: u64 = 0;
const PACKET: u64 = 64;
const ARGUMENTS: u64 = 128;
const SIGNAL: u64 = 192;
const CODE: u64 = 256;
const WRITE_INDEX: u64 = 1024 + 56;
const READ_INDEX: u64 = 1024 + 128;
const CELLS: u64 = 2048;

#[repr(align(4096))]
struct Page([AtomicU64; 512]);

/// One page that holds a kernel and all that it needs. It is never freed, since a scheduler's threads never end.
struct Memory {
    page: &'static Page,
    space: Arc<AddressSpace>,
}

impl Memory {
    /// The kernel gets the address of its arguments in s[0:1], and the id of its workgroup in s2. On Radeon its waves
    /// have 32 lanes.
    fn with_kernel(code: &[u32], work_items: u32, workgroup: u16) -> Self {
        let page = Box::leak(Box::new(Page([const { AtomicU64::new(0) }; 512])));
        let memory = Self { page, space: Arc::default() };
        // SAFETY: the page is never freed.
        unsafe { memory.space.map(memory.address(0), size_of::<Page>() as u64) };

        let mut descriptor = KernelDescriptor::default();
        (descriptor.entry_offset, descriptor.properties, descriptor.resources2) =
            (CODE as i64, 1 << 3 | 1 << 10, 2 << 1 | 1 << 7);
        let mut packet = DispatchPacket::default();
        (packet.header, packet.workgroup, packet.grid) = (2, [workgroup, 1, 1], [work_items, 1, 1]);
        (packet.kernel_object, packet.arguments) = (memory.address(DESCRIPTOR), memory.address(ARGUMENTS));
        memory.write(DESCRIPTOR, &[descriptor]);
        memory.write(PACKET, &[packet]);
        memory.write(ARGUMENTS, &[memory.address(CELLS)]);
        memory.write(CODE, code);
        memory
    }

    fn address(&self, offset: u64) -> u64 {
        self.page.0.as_ptr() as u64 + offset
    }

    fn write<T: bytemuck::Pod>(&self, offset: u64, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        assert!(offset as usize + bytes.len() <= size_of::<Page>());
        // SAFETY: the bytes fit in the page, and no kernel is running.
        unsafe { (self.address(offset) as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
    }

    fn cells(&self) -> [u32; 256] {
        bytemuck::cast(self.space.read::<1024>(self.address(CELLS)).unwrap())
    }

    fn gpu(&self) -> Gpu {
        Gpu::new(&GFX942, Arc::clone(&self.space)).unwrap()
    }

    fn launch(&self) -> Launch {
        Launch::new(self.address(PACKET))
    }
}

fn ids_where(stored: impl Fn(u32) -> bool) -> [u32; 256] {
    std::array::from_fn(|id| if stored(id as u32) { id as u32 } else { 0 })
}

#[test]
fn every_interpreted_gpu_runs_a_grid_with_a_ragged_edge() {
    for architecture in ARCHITECTURES.iter().filter(|row| row.is_interpreted()) {
        let code = match architecture.encoding {
            Encoding::Gfx11 => STORE_IDS_ON_GFX11,
            Encoding::Gfx12 => STORE_IDS_ON_GFX12,
            _ => STORE_IDS,
        };
        let memory = Memory::with_kernel(code, 200, 64);
        let instructions = Gpu::new(architecture, Arc::clone(&memory.space)).unwrap().run(&memory.launch()).unwrap();
        assert_eq!(memory.cells(), ids_where(|id| id < 200));
        // The last workgroup has 8 work-items, which are one wave of either size.
        assert_eq!(instructions, (3 * 64 / u64::from(architecture.lanes) + 1) * 6);
    }
}

#[test]
fn only_the_chosen_workgroups_run() {
    let memory = Memory::with_kernel(STORE_IDS, 256, 64);
    assert_eq!(memory.gpu().run(&memory.launch().only_workgroups([])).unwrap(), 0);
    memory.gpu().run(&memory.launch().only_workgroups([3, 1])).unwrap();
    assert_eq!(memory.cells(), ids_where(|id| id / 64 % 2 == 1));
}

#[test]
fn workgroups_wait_for_later_ones() {
    let memory = Memory::with_kernel(COUNT_DOWN, 4, 1);
    memory.gpu().run(&memory.launch()).unwrap();
    assert_eq!(memory.cells()[0], 4);
}

#[test]
fn a_gpu_reaches_only_the_memory_that_it_was_given() {
    let (memory, other) = (Memory::with_kernel(STORE_IDS, 256, 64), Memory::with_kernel(STORE_IDS, 256, 64));
    memory.write(ARGUMENTS, &[other.address(CELLS)]);
    let Err(Error::Kernel(fault)) = memory.gpu().run(&memory.launch().only_workgroups([2])) else { panic!("no fault") };
    assert_eq!((fault.offset, fault.mnemonic, fault.workgroup), (24, Some("global_store_dword"), [2, 0, 0]));
    assert_eq!(fault.cause, Cause::Unmapped(other.address(CELLS + 2 * 256)));
    assert_eq!(other.cells(), [0; 256]);
}

#[test]
fn bad_launches_are_errors() {
    let refusal = |memory: &Memory, launch| memory.gpu().run(&launch).unwrap_err().to_string();
    let memory = Memory::with_kernel(STORE_IDS, 256, 64);
    assert!(refusal(&memory, Launch::new(64)).ends_with("0x40 is outside the GPU's memory"));
    assert!(refusal(&memory, memory.launch().only_workgroups([4])).ends_with("a grid of 4 has no workgroup 4"));
    let memory = Memory::with_kernel(STORE_IDS, 256, 0);
    assert!(refusal(&memory, memory.launch()).contains("a workgroup of 0 x 1 x 1"));

    let radeon = Architecture::find("gfx1030").unwrap();
    assert!(matches!(Gpu::new(radeon, memory.space), Err(Error::NotEmulated(_))));
}

impl Host for mpsc::Sender<Result<u32, Error>> {
    fn set_event(&self, id: u32) {
        self.send(Ok(id)).unwrap();
    }

    fn interrupt(&self) {}

    fn fail(&self, error: Error) {
        // Every thread meets a bad packet in turn, and the test waits only for the first.
        let _ = self.send(Err(error));
    }
}

#[test]
fn a_scheduler_completes_signals_and_reports_bad_packets() {
    const EVENT: u64 = 77;
    let memory = Memory::with_kernel(STORE_IDS, 256, 64);
    // The signal has the value 1 and a mailbox.
    memory.write(SIGNAL, &[0, 1, 1, EVENT]);
    memory.write(PACKET + 56, &[memory.address(SIGNAL)]);
    let (host, heard) = mpsc::channel();
    let scheduler = Scheduler::new(memory.gpu(), Arc::new(host));
    // SAFETY: the page is never freed, and holds a ring of one packet.
    let queue =
        unsafe { Queue::new(memory.address(PACKET), 64, memory.address(READ_INDEX), memory.address(WRITE_INDEX)) };
    scheduler.add_queue(queue).unwrap();
    let word = |offset: u64| &memory.page.0[offset as usize / 8];

    word(WRITE_INDEX).store(1, SeqCst);
    assert_eq!(u64::from(heard.recv().unwrap().unwrap()), EVENT);
    assert_eq!([word(SIGNAL + 8).load(SeqCst), word(READ_INDEX).load(SeqCst)], [0, 1]);
    assert_eq!(memory.cells(), ids_where(|_| true));

    word(PACKET).store(9, SeqCst);
    word(WRITE_INDEX).store(2, SeqCst);
    assert!(heard.recv().unwrap().unwrap_err().to_string().ends_with("type 9 with format 0 is not implemented"));
}
