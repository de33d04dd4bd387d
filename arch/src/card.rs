//! How fast one card of each architecture is. docs/advise.md says where the figures come from.

/// The sizes and peak rates of one card. A *unit* is a compute unit, Radeon's pair of them, or an SM. Rates for a unit
/// are in each clock.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Card {
    /// The name under which it is sold.
    pub name: &'static str,
    /// It stands for every GPU whose name, as compilers spell it, starts with one of these.
    pub prefixes: &'static [&'static str],
    /// Whether estimates of time have been compared with such a card's own times.
    pub is_checked: bool,
    /// The number of units.
    pub units: u32,
    /// The highest rate of the shader clock.
    pub gigahertz: f64,
    /// The peak bandwidth of its memory, in bytes for each nanosecond.
    pub dram_rate: f64,
    /// The size of its last level of cache.
    pub cache_bytes: u64,
    /// The bytes that DRAM reads at once.
    pub fetch_bytes: u32,
    /// The bytes that L1 reads from L2 at once.
    pub read_sector_bytes: u32,
    /// The bytes that L1 writes to L2 at once.
    pub write_sector_bytes: u32,
    /// The bytes that each unit can read from L2 when all of them do.
    pub l2_read_rate: f64,
    /// The same for writes of whole sectors.
    pub l2_write_rate: f64,
    /// The size of a unit's L1.
    pub l1_bytes: u32,
    /// The size of a unit's LDS.
    pub lds_bytes: u32,
    /// Whether L1 and LDS are one memory, with the same banks and the same port.
    pub has_unified_l1: bool,
    /// How many passes through L1, and how many through LDS, a unit can make at once.
    pub ports: f64,
    /// The most waves that a unit holds.
    pub waves: u32,
    /// The most workgroups that a unit holds.
    pub workgroups: u32,
    /// The 32-bit vector registers of a unit.
    pub registers: u32,
    /// The ordinary vector instructions that a unit issues, for waves of the usual size.
    pub issue_rate: f64,
    /// How many ordinary instructions one on doubles costs.
    pub double_cost: f64,
    /// A unit's operations in matrix products of 16-bit floats.
    pub matrix_rate: f64,
    /// The clocks from one atomic on a line to the next.
    pub atomic_clocks: f64,
    /// The clocks between the starts of two workgroups, anywhere on the card.
    pub start_clocks: f64,
    /// The clocks that a load takes if it hits in L1, if it hits in L2, and if it goes to DRAM.
    pub latency_clocks: [f64; 3],
    /// The time of a dispatch that does next to nothing.
    pub launch_nanoseconds: f64,
}

/// The first row that matches a name counts.
static CARDS: &[Card] = &[MI50, MI100, MI210, MI355X, MI300X, RX6900, RX7900, RX9070, B200, A100, H100, T4, V100, A10];

impl Card {
    /// The card that stands for a GPU such as `gfx942` or `sm_90`, if there is one.
    pub fn find(name: &str) -> Option<&'static Self> {
        CARDS.iter().find(|card| card.prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// Like [`Card::find`], but gives the MI210 for a GPU that has no card. Reports say when that happens.
    pub fn of(name: &str) -> &'static Self {
        Self::find(name).unwrap_or(&MI210)
    }
}

/// One die of an MI250X is nearly the same.
const MI210: Card = Card {
    name: "MI210",
    prefixes: &["gfx90a"],
    is_checked: false,
    units: 104,
    gigahertz: 1.7,
    dram_rate: 1638.0,
    cache_bytes: 8 << 20,
    fetch_bytes: 128,
    read_sector_bytes: 64,
    write_sector_bytes: 64,
    l2_read_rate: 32.0,
    l2_write_rate: 16.0,
    l1_bytes: 16 << 10,
    lds_bytes: 64 << 10,
    has_unified_l1: false,
    ports: 1.0,
    waves: 32,
    workgroups: 32,
    registers: 128 << 10,
    issue_rate: 1.0,
    double_cost: 1.0,
    matrix_rate: 1024.0,
    atomic_clocks: 4.0,
    start_clocks: 2.0,
    latency_clocks: [120.0, 250.0, 700.0],
    launch_nanoseconds: 2000.0,
};

const MI100: Card = Card {
    name: "MI100",
    prefixes: &["gfx908"],
    units: 120,
    gigahertz: 1.5,
    dram_rate: 1229.0,
    fetch_bytes: 64,
    l2_read_rate: 16.0,
    waves: 40,
    registers: 64 << 10,
    double_cost: 2.0,
    ..MI210
};

const MI50: Card = Card {
    name: "MI50",
    prefixes: &["gfx906"],
    units: 60,
    gigahertz: 1.725,
    dram_rate: 1024.0,
    cache_bytes: 4 << 20,
    ..MI100
};

const MI300X: Card = Card {
    name: "MI300X",
    prefixes: &["gfx94"],
    units: 304,
    gigahertz: 2.1,
    dram_rate: 5300.0,
    cache_bytes: 256 << 20,
    read_sector_bytes: 128,
    l2_read_rate: 43.0,
    l2_write_rate: 21.0,
    l1_bytes: 32 << 10,
    matrix_rate: 2048.0,
    start_clocks: 1.0,
    latency_clocks: [120.0, 250.0, 900.0],
    ..MI210
};

const MI355X: Card = Card {
    name: "MI355X",
    prefixes: &["gfx950"],
    units: 256,
    gigahertz: 2.4,
    dram_rate: 8000.0,
    lds_bytes: 160 << 10,
    matrix_rate: 4096.0,
    ..MI300X
};

/// Its last level of cache is the Infinity Cache, and what AMD calls L0 stands for L1.
const RX7900: Card = Card {
    name: "RX 7900 XTX",
    prefixes: &["gfx11"],
    units: 48,
    gigahertz: 2.5,
    dram_rate: 960.0,
    cache_bytes: 96 << 20,
    read_sector_bytes: 128,
    l2_read_rate: 43.0,
    l2_write_rate: 21.0,
    l1_bytes: 64 << 10,
    lds_bytes: 128 << 10,
    ports: 2.0,
    waves: 64,
    registers: 192 << 10,
    issue_rate: 4.0,
    double_cost: 32.0,
    latency_clocks: [80.0, 230.0, 650.0],
    ..MI210
};

const RX6900: Card = Card {
    name: "RX 6900 XT",
    prefixes: &["gfx103"],
    units: 40,
    gigahertz: 2.25,
    dram_rate: 512.0,
    cache_bytes: 128 << 20,
    l1_bytes: 32 << 10,
    registers: 128 << 10,
    double_cost: 16.0,
    // It has no matrix cores, and this is the rate of its dot products.
    matrix_rate: 512.0,
    ..RX7900
};

const RX9070: Card = Card {
    name: "RX 9070 XT",
    prefixes: &["gfx120"],
    units: 32,
    gigahertz: 2.97,
    dram_rate: 640.0,
    cache_bytes: 64 << 20,
    matrix_rate: 2048.0,
    ..RX7900
};

/// On NVIDIA the driver gives the units, the clock, the bandwidth and the cache of the card at hand.
const H100: Card = Card {
    name: "H100",
    prefixes: &["sm_90"],
    is_checked: true,
    units: 132,
    gigahertz: 1.98,
    dram_rate: 3352.0,
    cache_bytes: 50 << 20,
    fetch_bytes: 64,
    read_sector_bytes: 32,
    write_sector_bytes: 32,
    l2_read_rate: 21.0,
    l2_write_rate: 16.0,
    l1_bytes: 256 << 10,
    lds_bytes: 228 << 10,
    has_unified_l1: true,
    ports: 1.0,
    waves: 64,
    workgroups: 32,
    registers: 64 << 10,
    issue_rate: 4.0,
    double_cost: 2.0,
    matrix_rate: 4096.0,
    atomic_clocks: 3.5,
    start_clocks: 1.45,
    latency_clocks: [35.0, 270.0, 800.0],
    launch_nanoseconds: 5000.0,
};

const B200: Card = Card {
    name: "B200",
    prefixes: &["sm_10"],
    is_checked: false,
    units: 148,
    dram_rate: 8000.0,
    cache_bytes: 126 << 20,
    matrix_rate: 8192.0,
    ..H100
};

const A100: Card = Card {
    name: "A100",
    prefixes: &["sm_80"],
    is_checked: false,
    units: 108,
    gigahertz: 1.41,
    dram_rate: 2039.0,
    cache_bytes: 40 << 20,
    l2_read_rate: 28.0,
    l1_bytes: 192 << 10,
    lds_bytes: 164 << 10,
    double_cost: 4.0,
    matrix_rate: 2048.0,
    ..H100
};

const V100: Card = Card {
    name: "V100",
    prefixes: &["sm_7"],
    units: 80,
    gigahertz: 1.53,
    dram_rate: 900.0,
    cache_bytes: 6 << 20,
    l2_read_rate: 18.0,
    l1_bytes: 128 << 10,
    lds_bytes: 96 << 10,
    matrix_rate: 1024.0,
    ..A100
};

const T4: Card = Card {
    name: "T4",
    prefixes: &["sm_75"],
    units: 40,
    gigahertz: 1.59,
    dram_rate: 320.0,
    cache_bytes: 4 << 20,
    l1_bytes: 96 << 10,
    lds_bytes: 64 << 10,
    waves: 32,
    workgroups: 16,
    double_cost: 64.0,
    ..V100
};

/// It also stands for the later GPUs that have few units for doubles, such as GeForce cards.
const A10: Card = Card {
    name: "A10",
    prefixes: &["sm_"],
    units: 72,
    gigahertz: 1.695,
    dram_rate: 600.0,
    lds_bytes: 100 << 10,
    waves: 48,
    workgroups: 16,
    double_cost: 64.0,
    ..V100
};
