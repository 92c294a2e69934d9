//! Runs a launch: the resident blocks take turns, and within each its warps take turns.

mod access;
mod atomic;
mod barrier;
mod block;
mod builtin;
mod call;
mod checking;
mod collective;
mod copies;
mod counting;
mod matrix;
mod printf;
mod region;
mod spin;
mod step;
mod stuck;
mod tainting;
mod traffic;
mod usage;
mod warp;

use std::ops::Range;

use self::block::Block;
use self::counting::Tally;
use self::stuck::{Churn, Watchdog};
use crate::check::GlobalChecks;
use crate::device::{Counting, Device, Launch, Options, Stats};
use crate::error::{Report, ReportKind};
use crate::lanes::{Row, WARP_SIZE};
use crate::limits::{MAX_LOCAL_BYTES, MAX_RESIDENT_BYTES};
use crate::memory::Handle;
use crate::module::Kernel;
use crate::program::{DYNAMIC_SHARED, Program};
use crate::random::Choices;

type Outcome<T = ()> = Result<T, Box<Report>>;

/// What all blocks of a launch share.
struct Grid<'a> {
    device: &'a mut Device,
    kernel: &'a Kernel,
    program: &'a Program,
    launch: Launch<'a>,
    /// How many blocks are resident at once.
    capacity: usize,
    checking: bool,
    counts_accesses: bool,
    tally: Option<Tally<'a>>,
    /// The checker or the tally wants to see each instruction.
    is_watched: bool,
    /// Where each shared variable lies in a block's storage; empty if the kernel cannot reach it.
    shared_layout: Vec<Range<usize>>,
    shared_bytes: usize,
    frames: Option<&'a [i32]>,
    /// What a thread's stack may grow to.
    stack_bytes: u64,
    /// The host memory that registers and stacks take.
    resident_bytes: u64,
    choices: Choices,
    stats: Stats,
    traffic: traffic::Traffic,
    /// Counts events that could end another thread's wait, or that the host would see.
    progress: u64,
    churn: Churn,
    /// The coming changes to memory at which a turn may end, for a thread that has waited long.
    courtesies: u32,
    /// The watchdog wants to see each warp after every pass of a loop.
    probing: bool,
    /// The allocation that each instruction used last, by the low bits of its position.
    guesses: [Handle; 256],
    checks: GlobalChecks,
}

pub fn volume(extents: [u32; 3]) -> u64 {
    extents.into_iter().map(u64::from).product()
}

fn coordinates(linear: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [linear % x, linear / x % y, linear / x / y]
}

/// How many blocks will be resident at once, or why they would not fit the host.
pub fn capacity(device: &Device, kernel: &Kernel, launch: &Launch<'_>) -> Result<usize, String> {
    let function = kernel.function();
    let rows = function.registers as u64 + function.local_bytes.div_ceil(8);
    let warps = volume(launch.block).div_ceil(WARP_SIZE as u64);
    let most = MAX_RESIDENT_BYTES / (warps * rows * size_of::<Row>() as u64);
    let blocks = match device.resident_blocks {
        Some(blocks) => blocks.get().into(),
        None => u64::from(ptxsim_records::Residency::of_seed(device.options.seed)).min(most.max(1)),
    };
    match blocks.min(volume(launch.grid)) {
        blocks if blocks <= most => Ok(blocks as usize),
        blocks => Err(format!(
            "the registers and stacks of {blocks} resident blocks are more than the limit of \
             {MAX_RESIDENT_BYTES} bytes; {most} blocks fit"
        )),
    }
}

pub fn run(
    device: &mut Device,
    kernel: &Kernel,
    launch: &Launch<'_>,
    capacity: usize,
) -> Outcome<Stats> {
    let mut grid = Grid::new(device, kernel, *launch, capacity);
    let outcome = grid.check_kernel_frame().and_then(|()| grid.run());
    grid.device.profile = grid.tally.take().map_or(Vec::new(), Tally::finish);
    let nanoseconds = grid.elapsed();
    grid.device.nanoseconds += nanoseconds;
    grid.device.memory.return_to_host();
    outcome.map(|()| Stats {
        nanoseconds,
        demand: grid.demand(),
        ..grid.stats
    })
}

impl<'a> Grid<'a> {
    fn new(
        device: &'a mut Device,
        kernel: &'a Kernel,
        launch: Launch<'a>,
        capacity: usize,
    ) -> Self {
        let program = &*kernel.program;
        let mut shared_layout = vec![0..0; program.shared.len()];
        let mut shared_bytes = 0;
        for &index in kernel.shared.iter() {
            let size = if index == DYNAMIC_SHARED {
                launch.dynamic_shared.into()
            } else {
                program.shared[index].size
            };
            shared_layout[index] = shared_bytes..shared_bytes + size as usize;
            shared_bytes = shared_layout[index].end.next_multiple_of(16);
        }
        let Options {
            check, counting, ..
        } = device.options;
        let (frames, limit) = (kernel.frames.as_deref(), device.stack_limit as u64);
        let stack_bytes = match frames {
            Some(_) => limit,
            None => limit.saturating_add(kernel.local_bytes().into()),
        };
        Self {
            kernel,
            program,
            launch,
            capacity,
            checking: check,
            counts_accesses: counting >= Counting::Sectors,
            tally: (counting == Counting::Places).then(|| Tally::new(program.places())),
            is_watched: check || counting == Counting::Places,
            shared_layout,
            shared_bytes,
            frames,
            stack_bytes: stack_bytes.min(MAX_LOCAL_BYTES.into()),
            resident_bytes: 0,
            choices: Choices::new(device.options.seed, device.launches),
            stats: Stats::default(),
            traffic: traffic::Traffic::default(),
            progress: 0,
            churn: Churn::default(),
            courtesies: 0,
            probing: false,
            guesses: [0; 256],
            checks: GlobalChecks::default(),
            device,
        }
    }

    /// Each instruction takes a nanosecond; `stats.nanoseconds` holds only the waits until the end.
    fn elapsed(&self) -> u64 {
        self.stats.warp_instructions + self.stats.nanoseconds
    }

    fn demand(&self) -> ptxsim_records::Demand {
        let mut demand = self.stats.demand;
        demand.blocks = volume(self.launch.grid);
        demand.warps_per_block = volume(self.launch.block).div_ceil(WARP_SIZE as u64);
        demand.total.instructions = self.stats.warp_instructions;
        demand.cache_sectors += self.stats.global_sectors;
        demand.memory_sectors = self.traffic.memory_sectors();
        demand.slice_atomics = self.traffic.slice_atomics();
        demand.serial_atomics = self.traffic.serial_atomics();
        demand.heap_calls = self.stats.heap_calls;
        demand
    }

    /// The blocks' linear indices in the order in which they start.
    fn start_order(&mut self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let count = volume(self.launch.grid);
        let (first, stride) = match self.choices.below(3) {
            0 => (0, 1),
            1 => (count - 1, count - 1),
            // A prime above any count visits every block.
            _ => (
                self.choices.below(count as usize) as u64,
                0x9e37_79b9_7f4a_7c55 % count,
            ),
        };
        (0..count as u32).map(move |turn| ((first + u64::from(turn) * stride) % count) as u32)
    }

    fn run(&mut self) -> Outcome {
        let mut waiting = self.start_order();
        let mut resident: Vec<Block> = waiting
            .by_ref()
            .take(self.capacity)
            .map(|index| Block::new(self, index))
            .collect();
        let mut watchdog = Watchdog::default();
        while !resident.is_empty() {
            for block in &mut resident {
                if self.sits_out() {
                    continue;
                }
                block.take_turn(self)?;
                if block.is_finished()
                    && let Some(index) = waiting.next()
                {
                    block.start(self, index);
                }
            }
            resident.retain(|block| !block.is_finished());
            watchdog.inspect(self, &mut resident, waiting.len())?;
        }
        Ok(())
    }

    /// Whether a block or warp skips its turn, which lets others overtake it.
    fn sits_out(&mut self) -> bool {
        !self.probing && self.choices.below(3) == 1
    }

    fn report(&self, kind: ReportKind, details: Vec<String>) -> Box<Report> {
        Box::new(Report {
            kind,
            kernel: self.kernel.name().into(),
            seed: self.device.options.seed,
            details,
        })
    }

    fn block_name(&self, block: u32) -> String {
        format!("block {}", position_name(block, self.launch.grid))
    }

    fn thread_name(&self, block: u32, thread: usize) -> String {
        format!(
            "thread {} of {}",
            position_name(thread as u32, self.launch.block),
            self.block_name(block)
        )
    }
}

fn position_name(linear: u32, extents: [u32; 3]) -> String {
    let [x, y, z] = coordinates(linear, extents);
    if extents[1..] == [1, 1] {
        x.to_string()
    } else {
        format!("({x}, {y}, {z})")
    }
}
