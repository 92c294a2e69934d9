//! Waves and blocks, and the state in which they start.

use ptxsim_common::random::mix;

use super::progress::Watch;
use super::registers::{RegisterFile, Shadowed};
use super::stack::Stack;
use crate::chip::STACK_APERTURE;
use crate::decode::{EXEC, Operand};
use crate::memory::Region;
use crate::{Chip, Descriptor, Dispatch, LANES, Options, Pool};

/// The high half of the buffer descriptor that gfx90a's kernels get for their stack.
pub const STACK_DESCRIPTOR: u64 = 0x00ea_4fac_ffff_ffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub state: State,
    /// The address of the next instruction.
    pub next: u64,
    /// That of the one that runs, or that ran last.
    pub current: u64,
    pub registers: RegisterFile,
    pub stack: Stack,
    pub mode: u32,
    /// Whether M0 is added to the numbers of some vector operands.
    pub is_indexing: bool,
    /// Where the wave started a write-back that it has not waited for.
    pub write_back: Option<u64>,
    pub watch: Watch,
}

pub struct Block {
    /// Its place in the grid, with x fastest.
    pub number: u64,
    pub lds: Region,
    pub waves: Vec<Wave>,
}

impl Block {
    pub fn start(number: u64, dispatch: &Dispatch, kernel: &Descriptor, options: &Options) -> Self {
        let id = position(number, dispatch.grid());
        let size = [0, 1, 2].map(|axis| {
            dispatch.block[axis].min(dispatch.threads[axis] - id[axis] * dispatch.block[axis])
        });
        let seed = mix(options.seed, number);
        let lds = Region::zeroed(dispatch.lds_bytes.into(), 16, Pool::Device);
        let lds = lds.expect("the host has room for a block's LDS");
        lds.fill_with_garbage(seed);
        let threads = size.iter().product::<u32>() as usize;
        let waves = threads.div_ceil(LANES);
        let wave = |index: usize| {
            let mut wave = Wave::blank(dispatch, kernel, mix(seed, index as u64));
            let info = waves as u32 | u32::from(index == 0) << 31;
            wave.set_scalar_inputs(dispatch, kernel, id, info, options.chip);
            let lanes = (threads - index * LANES).min(LANES);
            let exec = Shadowed::certain(u64::MAX >> (LANES - lanes));
            wave.registers.set(Operand::pair(EXEC), 0, exec);
            for lane in 0..lanes {
                let thread = position((index * LANES + lane) as u64, size);
                let axes = thread.iter().take(kernel.thread_id_axes()).rev();
                let packed = axes.fold(0, |packed, along| packed << 10 | along);
                wave.registers
                    .row_mut(0)
                    .set(lane, Shadowed::certain(packed));
            }
            wave
        };
        Self {
            number,
            lds,
            waves: (0..waves).map(wave).collect(),
        }
    }

    /// Opens the barrier if every wave is at it. One that has ended no longer counts.
    pub fn open_barrier(&mut self) {
        if self.waves.iter().all(|wave| wave.state != State::Ready) {
            let waiting = self
                .waves
                .iter_mut()
                .filter(|it| it.state == State::AtBarrier);
            waiting.for_each(|wave| wave.state = State::Ready);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.waves.iter().all(|wave| wave.state == State::Ended)
    }
}

fn position(rank: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [rank % x, rank / x % y, rank / x / y].map(|along| along as u32)
}

impl Wave {
    fn blank(dispatch: &Dispatch, kernel: &Descriptor, seed: u64) -> Self {
        let entry = dispatch.kernel.wrapping_add(kernel.entry_offset());
        Self {
            state: State::Ready,
            next: entry,
            current: entry,
            registers: RegisterFile::new(kernel, seed),
            stack: Stack::new(dispatch.stack_bytes, seed.rotate_left(1)),
            mode: kernel.float_mode(),
            is_indexing: false,
            write_back: None,
            watch: Watch::default(),
        }
    }

    /// The values that the descriptor asks for fill the first scalar registers, in a fixed order.
    fn set_scalar_inputs(
        &mut self,
        dispatch: &Dispatch,
        kernel: &Descriptor,
        block_id: [u32; 3],
        block_info: u32,
        chip: Chip,
    ) {
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let user_values = [
            [pair(STACK_APERTURE), pair(STACK_DESCRIPTOR)].concat(),
            pair(dispatch.packet),
            pair(dispatch.queue),
            pair(dispatch.arguments),
            pair(dispatch.id),
            pair(STACK_APERTURE),
            vec![dispatch.stack_bytes],
        ];
        let wanted = (0..)
            .zip(user_values)
            .filter(|(index, _)| kernel.wants_user_value(*index));
        self.set_scalars_from(0, wanted.flat_map(|(_, words)| words));

        let axes = (0..3).filter(|&axis| kernel.wants_block_id(axis));
        let info = kernel.wants_block_info().then_some(block_info);
        // Each wave has a stack of its own here, so its offset in a common one is 0.
        let stack_offset = (chip == Chip::Gfx90a && kernel.wants_stack()).then_some(0);
        let system_values = axes
            .map(|axis| block_id[axis])
            .chain(info)
            .chain(stack_offset);
        self.set_scalars_from(kernel.user_registers() as usize, system_values);
    }

    fn set_scalars_from(&mut self, first: usize, words: impl Iterator<Item = u32>) {
        for (register, word) in self.registers.scalars[first..].iter_mut().zip(words) {
            *register = Shadowed::certain(word);
        }
    }

    /// Stands for all that the wave's next steps depend on, apart from shared memory.
    pub fn fingerprint(&self) -> u64 {
        let state = mix(
            self.next,
            u64::from(self.mode) << 1 | u64::from(self.is_indexing),
        );
        self.stack.hash_into(self.registers.hash_into(state))
    }
}
