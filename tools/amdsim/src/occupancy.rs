//! How many blocks of a launch one compute unit holds.

use ptxsim_records::WAVES_PER_COMPUTE_UNIT;

use crate::{Descriptor, LANES, LDS_BYTES};

const SIMDS_PER_UNIT: u32 = 4;
const VECTOR_REGISTERS_PER_SIMD: u32 = 512;
const SCALAR_REGISTERS_PER_SIMD: u32 = 800;
const LDS_GRANULE: u32 = 512;

/// What is resident on one compute unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Whole blocks. With 0 the launch is impossible.
    pub blocks: u32,
    /// Their waves.
    pub waves: u32,
    /// What keeps out another block.
    pub limit: &'static str,
}

impl Occupancy {
    /// For blocks of `threads` threads, which have `lds_bytes` with the dynamic part.
    pub fn of(kernel: &Descriptor, threads: u32, lds_bytes: u32) -> Self {
        let block_waves = threads.div_ceil(LANES as u32).max(1);
        let by_registers = |available: u32, each| available / each * SIMDS_PER_UNIT / block_waves;
        let limits = [
            (WAVES_PER_COMPUTE_UNIT / block_waves, "the block's size"),
            (
                by_registers(VECTOR_REGISTERS_PER_SIMD, kernel.vector_registers()),
                "vector registers",
            ),
            (
                by_registers(SCALAR_REGISTERS_PER_SIMD, kernel.scalar_registers()),
                "scalar registers",
            ),
            (
                LDS_BYTES / LDS_GRANULE / lds_bytes.div_ceil(LDS_GRANULE).max(1),
                "LDS",
            ),
        ];
        let tighter = |best: (u32, _), next: (u32, _)| if next.0 < best.0 { next } else { best };
        let (blocks, limit) = limits.into_iter().fold(limits[0], tighter);
        Self {
            blocks,
            waves: blocks * block_waves,
            limit,
        }
    }
}
