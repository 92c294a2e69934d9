//! The agents: the host and the GPUs, and what they say of themselves.

use std::ffi::c_void;

use amdsim::{Chip, LANES, MAX_BLOCK_THREADS, Simulator};
use ptxsim_records::{Residency, WAVES_PER_COMPUTE_UNIT};

use crate::runtime::RUNTIME;
use crate::status::{Answer, Status, Visitor, visit};

/// The compute units to claim, from which libomptarget takes its default number of teams.
const FEW_COMPUTE_UNITS: u32 = 4;
const MOST_QUEUES: u32 = 128;
const MOST_PACKETS: u32 = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Agent(pub u64);

impl Agent {
    pub const HOST: Self = Self(1);

    /// The number of the GPU, unless it is the host.
    pub fn device(self) -> Option<u32> {
        self.0
            .checked_sub(Self::HOST.0 + 1)
            .map(|number| number as u32)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor, data: *mut c_void) -> Status {
    let count = 1 + RUNTIME.settings.devices as usize;
    visit((Agent::HOST.0..).take(count), visitor, data)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: Agent, attribute: u32, answer: Answer) -> Status {
    const NAME: u32 = 0;
    const VENDOR: u32 = 1;
    const FEATURES: u32 = 2;
    const WAVE_SIZE: u32 = 6;
    const BLOCK_EXTENTS: u32 = 7;
    const BLOCK_THREADS: u32 = 8;
    const GRID_EXTENTS: u32 = 9;
    const GRID_THREADS: u32 = 10;
    const QUEUES: u32 = 12;
    const QUEUE_PACKETS: u32 = 14;
    const NODE: u32 = 16;
    const IS_GPU: u32 = 17;
    const CHIP_ID: u32 = 0xa000;
    const COMPUTE_UNITS: u32 = 0xa002;
    const PRODUCT: u32 = 0xa009;
    const UNIT_WAVES: u32 = 0xa00a;
    const UUID: u32 = 0xa011;
    const CLOCK_HERTZ: u32 = 0xa016;

    let (options, is_gpu) = (RUNTIME.simulator.options(), agent.device().is_some());
    match attribute {
        NAME => answer.give_text::<64>(if is_gpu { options.chip.name() } else { "host" }),
        VENDOR | PRODUCT => answer.give_text::<64>("amdsim"),
        // The one feature is that it takes kernels.
        FEATURES | IS_GPU => answer.give(u32::from(is_gpu)),
        WAVE_SIZE => answer.give(LANES as u32),
        BLOCK_EXTENTS => answer.give([MAX_BLOCK_THREADS as u16; 3]),
        BLOCK_THREADS => answer.give(MAX_BLOCK_THREADS),
        GRID_EXTENTS => answer.give([u32::MAX; 3]),
        GRID_THREADS => answer.give(u32::MAX),
        QUEUES => answer.give(MOST_QUEUES),
        QUEUE_PACKETS => answer.give(MOST_PACKETS),
        NODE => answer.give(agent.0 as u32),
        // An MI250X, and an MI300X. libomptarget takes a gfx942 with an even id for an APU.
        CHIP_ID => answer.give::<u32>(if options.chip == Chip::Gfx90a {
            0x740c
        } else {
            0x74a1
        }),
        COMPUTE_UNITS => answer.give(match options.residency {
            Some(Residency::Full) => options.chip.compute_units(),
            _ => FEW_COMPUTE_UNITS,
        }),
        UNIT_WAVES => answer.give(WAVES_PER_COMPUTE_UNIT),
        // The specification's way to say that there is none.
        UUID => answer.give_text::<21>("GPU-XX"),
        CLOCK_HERTZ => answer.give(Simulator::CLOCK_HERTZ),
        _ => Status::INVALID_ARGUMENT,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(agent: Agent, visitor: Visitor, data: *mut c_void) -> Status {
    visit(agent.device().map(|_| agent.0), visitor, data)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_isa_get_info_alt(_isa: u64, attribute: u32, answer: Answer) -> Status {
    const NAME_LENGTH: u32 = 0;
    const NAME: u32 = 1;
    /// With the terminator. The names of both chips are equally long.
    const BYTES: usize = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-\0".len();

    let chip = RUNTIME.simulator.options().chip.name();
    let xnack = if RUNTIME.settings.has_xnack { '+' } else { '-' };
    match attribute {
        NAME_LENGTH => answer.give(BYTES as u32),
        NAME => {
            answer.give_text::<BYTES>(&format!("amdgcn-amd-amdhsa--{chip}:sramecc+:xnack{xnack}"))
        }
        _ => Status::INVALID_ARGUMENT,
    }
}
