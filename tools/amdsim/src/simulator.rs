//! The simulator as its users see it: memory, loaded code and launches.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptxsim_records::{Counts, Residency};

use crate::exec::Launch;
use crate::{
    Chip, CodeObject, Descriptor, LDS_BYTES, MAX_BLOCK_THREADS, MAX_STACK_BYTES, Memory, Occupancy,
    Report, ReportKind,
};

/// The settings of a simulator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The architecture.
    pub chip: Chip,
    /// Chooses the order and the turns of waves, and the garbage in fresh memory.
    pub seed: u64,
    /// How many blocks are resident at once. With `None` the seed chooses.
    pub residency: Option<Residency>,
    /// Whether to count sectors and bank conflicts too, which takes time.
    pub counts_traffic: bool,
}

/// A launch, as a dispatch packet describes it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    /// The address of the kernel's descriptor.
    pub kernel: u64,
    /// The address of its arguments.
    pub arguments: u64,
    /// The threads of the whole grid along x, y and z. The last block of an axis may be partial.
    pub threads: [u32; 3],
    /// The threads of a block.
    pub block: [u32; 3],
    /// The LDS of a block, with the static part.
    pub lds_bytes: u32,
    /// The stack of a lane.
    pub stack_bytes: u32,
    /// The address of the packet, which the kernel may read.
    pub packet: u64,
    /// The address of the packet's queue.
    pub queue: u64,
    /// The packet's number in its queue.
    pub id: u64,
}

impl Dispatch {
    /// The blocks along x, y and z.
    pub fn grid(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.threads[axis].div_ceil(self.block[axis].max(1)))
    }

    /// What a compute unit holds of this launch, or why the hardware would not start it.
    fn check(&self, kernel: &Descriptor) -> Result<Occupancy, String> {
        let threads = self.block.into_iter().fold(1, u32::saturating_mul);
        let limits = [
            ("threads in a block", threads, 1..=MAX_BLOCK_THREADS),
            ("bytes of LDS", self.lds_bytes, 0..=LDS_BYTES),
            ("bytes of stack", self.stack_bytes, 0..=MAX_STACK_BYTES),
        ];
        for (what, asked, allowed) in limits {
            if !allowed.contains(&asked) {
                let (least, most) = allowed.into_inner();
                return Err(format!(
                    "it asks for {asked} {what}, and may have {least} to {most}"
                ));
            }
        }
        match Occupancy::of(kernel, threads, self.lds_bytes) {
            Occupancy {
                blocks: 0, limit, ..
            } => Err(format!(
                "a compute unit has too few {limit} for {threads} threads"
            )),
            occupancy => Ok(occupancy),
        }
    }
}

/// A launch that has run to its end.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The kernel's name.
    pub kernel: String,
    /// What it needs.
    pub descriptor: Descriptor,
    /// What a compute unit holds of it.
    pub occupancy: Occupancy,
    /// What it executed. A warp in the names is a wave.
    pub counts: Counts,
    /// The instructions that write back or invalidate a cache.
    pub cache_controls: u64,
    /// The atomic updates of global memory, once for each lane.
    pub global_atomics: u64,
    /// The most stack that a lane used.
    pub stack_bytes: u64,
}

/// One or more GPUs that share an address space.
pub struct Simulator {
    options: Options,
    memory: Memory,
    code_objects: Mutex<Vec<Arc<CodeObject>>>,
    /// The wave instructions of all launches so far, which kernels see as the time.
    clock: AtomicU64,
}

impl Simulator {
    /// How many wave instructions count as a second.
    pub const CLOCK_HERTZ: u64 = 100_000_000;

    /// A simulator with empty memory.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            memory: Memory::new(options.seed),
            code_objects: Mutex::default(),
            clock: AtomicU64::new(1),
        }
    }

    /// Its settings.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Its global memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    fn code_objects(&self) -> MutexGuard<'_, Vec<Arc<CodeObject>>> {
        (self.code_objects.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// Loads the code object in `bytes`, or says what is wrong with it.
    pub fn load(&self, bytes: &[u8]) -> Result<Arc<CodeObject>, String> {
        let loaded = CodeObject::load(bytes, self.options.chip, &self.memory);
        let code = Arc::new(loaded.map_err(|error| error.to_string())?);
        self.code_objects().push(code.clone());
        Ok(code)
    }

    /// Takes away the code and the variables of `code`.
    pub fn unload(&self, code: &Arc<CodeObject>) {
        self.code_objects().retain(|it| !Arc::ptr_eq(it, code));
        self.memory.free(code.address());
    }

    /// Runs a kernel to its end, or to its first fault.
    pub fn launch(&self, dispatch: &Dispatch) -> Result<Finished, Report> {
        let code = self.code_objects().clone();
        let report = |kernel: &str, kind, details| Report {
            kind,
            kernel: kernel.to_owned(),
            seed: self.options.seed,
            details,
        };
        let refusal = |kernel: &str, cause| report(kernel, ReportKind::InvalidLaunch, vec![cause]);
        let Some((kernel, descriptor)) = code.iter().find_map(|it| it.kernel_at(dispatch.kernel))
        else {
            let cause = "no loaded code object has a descriptor there".into();
            return Err(refusal(&format!("{:#x}", dispatch.kernel), cause));
        };
        let occupancy = (dispatch.check(&descriptor)).map_err(|cause| refusal(kernel, cause))?;
        let resident = match self.options.residency {
            Some(Residency::Blocks(blocks)) => blocks.get(),
            Some(Residency::Full) => occupancy.blocks * self.options.chip.compute_units(),
            None => Residency::of_seed(self.options.seed),
        };
        let start_time = self.clock.load(Relaxed);
        let launch = Launch::new(self, &code, dispatch, descriptor, start_time);
        let totals = (launch.run(resident as usize))
            .map_err(|(kind, details)| report(kernel, kind, details))?;
        (self.clock).fetch_add(totals.counts.warp_instructions, Relaxed);
        Ok(Finished {
            kernel: kernel.to_owned(),
            descriptor,
            occupancy,
            counts: totals.counts,
            cache_controls: totals.cache_controls,
            global_atomics: totals.global_atomics,
            stack_bytes: totals.stack_bytes,
        })
    }
}
