//! The simulated GPU as the host sees it.

use std::num::NonZeroU32;
use std::ops::Range;
use std::ptr::NonNull;

use crate::error::{LaunchError, LoadError, MemoryError};
use crate::join::Callees;
use crate::limits::{MAX_BLOCK_THREADS, MAX_GRID_BLOCKS, MAX_MODULE_BYTES, MAX_SHARED_BYTES};
use crate::memory::{Memory, Owner};
use crate::module::{Kernel, Module};
use crate::{Counts, Place, exec, link, random, syntax};

/// How a [`Device`] behaves.
#[derive(Clone, Debug)]
pub struct Options {
    /// Look for races, divergence and uses of undefined values.
    pub check: bool,
    /// Chooses the order of lanes, warps and blocks, the number of resident blocks, and the
    /// garbage in fresh memory. 0 is the natural order.
    pub seed: u64,
    /// The compute capability, such as 90. PTX for a later one is refused.
    pub sm: u32,
    /// What launches count.
    pub counting: Counting,
}

/// How much a launch counts. Each level includes those before it, and takes longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counting {
    /// The [`Stats`] but for those that need the addresses of accesses.
    Instructions,
    /// All [`Stats`].
    Sectors,
    /// [`Counts`] for each source line, which [`Device::take_profile`] returns.
    Places,
}

/// A copy of some device memory, which knows what part of it nothing has written.
pub struct Contents {
    bytes: Vec<u8>,
    unwritten: Vec<Range<usize>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            check: false,
            seed: 0,
            sm: 90,
            counting: Counting::Instructions,
        }
    }
}

/// One PTX file.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What errors and reports call it.
    pub name: &'a str,
    /// The PTX, which may end in NUL.
    pub text: &'a str,
}

/// The sizes and arguments of one run of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Bytes of `.extern .shared` memory for each block.
    pub dynamic_shared: u32,
    /// The arguments, laid out as [`Kernel::parameters`] says.
    pub arguments: &'a [u8],
}

/// What a launch executed. The counts are the same for the same seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// PTX instructions, each once for all the lanes that reach it together.
    pub warp_instructions: u64,
    /// The same, once for each lane.
    pub thread_instructions: u64,
    /// Arrivals of a warp at a block's barrier.
    pub barriers: u64,
    /// `atom` and `red` instructions, once for each lane.
    pub atomics: u64,
    /// `fence` and `membar` instructions, once for all the lanes that execute them together.
    pub fences: u64,
    /// Calls of `malloc` and `free`, once for each lane.
    pub heap_calls: u64,
    /// The 32-byte sectors of global memory that each access by the lanes of a warp touches.
    pub global_sectors: u64,
    /// The atomics that update global memory.
    pub global_atomics: u64,
    /// What the estimate of its time goes by, but for the occupancy, which only the machine code shows.
    pub demand: ptxsim_records::Demand,
    /// The most stack that a thread used.
    pub stack_bytes: u64,
    /// How far the device's clocks advanced. This is no estimate of time on hardware.
    pub nanoseconds: u64,
}

/// A simulated GPU. Launches run to their end on the calling thread.
pub struct Device {
    pub(crate) options: Options,
    pub(crate) memory: Memory,
    pub(crate) output: Vec<u8>,
    pub(crate) profile: Vec<(Place, Counts)>,
    pub(crate) resident_blocks: Option<NonZeroU32>,
    pub(crate) heap_limit: usize,
    pub(crate) stack_limit: usize,
    pub(crate) nanoseconds: u64,
    pub(crate) launches: u64,
    modules: u64,
    callees: Callees,
}

impl Device {
    /// A device with nothing allocated or loaded.
    pub fn new(options: Options) -> Self {
        Self::numbered(options, 0, 1)
    }

    /// `count` devices with different addresses, so that each knows a pointer into another.
    pub fn several(options: &Options, count: u32) -> Vec<Self> {
        let device = |ordinal| Self::numbered(options.clone(), ordinal, count);
        (0..count).map(device).collect()
    }

    fn numbered(options: Options, ordinal: u32, count: u32) -> Self {
        Self {
            memory: Memory::new(ordinal, count, options.check),
            options,
            output: Vec::new(),
            profile: Vec::new(),
            resident_blocks: None,
            heap_limit: 8 << 20,
            stack_limit: 1024,
            nanoseconds: 0,
            launches: 0,
            modules: 0,
            callees: Callees::default(),
        }
    }

    pub(crate) fn garbage_byte(&self) -> u8 {
        random::garbage(self.options.seed, 0) as u8
    }

    /// Returns the address of `bytes` bytes of garbage, aligned to 256. No address is used twice.
    pub fn alloc(&mut self, bytes: usize) -> Result<u64, MemoryError> {
        self.memory
            .allocate(bytes as u64, 256, Owner::Host, self.garbage_byte())
    }

    /// Frees what [`alloc`](Self::alloc) returned.
    pub fn free(&mut self, address: u64) -> Result<(), MemoryError> {
        self.memory
            .starting_at(address, &Owner::Host)
            .map(|handle| self.memory.release(handle))
    }

    /// Fails as [`free`](Self::free) would, and frees nothing.
    pub fn can_free(&self, address: u64) -> Result<(), MemoryError> {
        self.memory.starting_at(address, &Owner::Host).map(drop)
    }

    /// Lets kernels reach host memory at its own address.
    ///
    /// # Safety
    /// Until [`unmap_host`](Self::unmap_host), the bytes must be valid to read and write from any
    /// thread. Nothing else may use those that a launch uses while it runs, or those that
    /// [`bytes`](Self::bytes) or [`bytes_mut`](Self::bytes_mut) lend.
    pub unsafe fn map_host(&mut self, start: NonNull<u8>, bytes: usize) -> Result<(), MemoryError> {
        // SAFETY: the contract is the same.
        unsafe { self.memory.map(start, bytes) }
    }

    /// Lets kernels reach all memory of this process, as on a system with unified addressing.
    /// Without this, a stray host pointer is an out-of-bounds access.
    ///
    /// # Safety
    /// Kernels then have the powers of foreign code: they may use only bytes that are theirs to
    /// use, and nothing may unmap those during a launch.
    pub unsafe fn reach_host_memory(&mut self) {
        // SAFETY: the contract is the same.
        unsafe { self.memory.share_host() }
    }

    /// Ends the mapping that begins at `start`.
    pub fn unmap_host(&mut self, start: NonNull<u8>) -> Result<(), MemoryError> {
        self.memory
            .starting_at(start.addr().get() as u64, &Owner::Mapped)
            .map(|handle| self.memory.release(handle))
    }

    /// Device memory within one allocation, variable or mapping.
    pub fn bytes(&self, address: u64, len: usize) -> Result<&[u8], MemoryError> {
        self.memory
            .span(address, len)
            .map(|(handle, range)| &self.memory[handle].bytes()[range])
    }

    /// Like [`bytes`](Self::bytes), for writing them all. The host may write constants too.
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> Result<&mut [u8], MemoryError> {
        let (handle, range) = self.memory.span(address, len)?;
        let allocation = &mut self.memory[handle];
        if let Some(unwritten) = &mut allocation.unwritten {
            unwritten.set_range(range.clone(), false);
        }
        Ok(&mut allocation.bytes_mut()[range])
    }

    /// The first half of a copy between places on devices.
    pub fn contents(&self, address: u64, len: usize) -> Result<Contents, MemoryError> {
        let (handle, range) = self.memory.span(address, len)?;
        let unwritten = self.memory[handle].unwritten.as_ref();
        Ok(Contents {
            bytes: self.memory[handle].bytes()[range.clone()].to_vec(),
            unwritten: unwritten.map_or(Vec::new(), |unwritten| unwritten.runs(range)),
        })
    }

    /// The second half. What was unwritten at the source becomes so here.
    pub fn set_contents(&mut self, address: u64, contents: &Contents) -> Result<(), MemoryError> {
        let len = contents.bytes.len();
        self.bytes_mut(address, len)?
            .copy_from_slice(&contents.bytes);
        let (handle, Range { start, .. }) = self.memory.span(address, len)?;
        if let Some(unwritten) = &mut self.memory[handle].unwritten {
            for run in &contents.unwritten {
                unwritten.set_range(start + run.start..start + run.end, true);
            }
        }
        Ok(())
    }

    /// The allocation, variable or mapping that holds `address`.
    pub fn allocation(&self, address: u64) -> Option<Range<u64>> {
        self.memory
            .containing(address, 0)
            .map(|handle| self.memory[handle].range.clone())
    }

    /// Parses and links the files, and allocates and initializes their variables.
    pub fn load(&mut self, sources: &[Source<'_>]) -> Result<Module, LoadError> {
        let mut total = 0;
        for source in sources {
            total += source.text.len();
            if total > MAX_MODULE_BYTES {
                let message =
                    format!("the module is larger than the limit of {MAX_MODULE_BYTES} bytes");
                return Err(LoadError::new(source.name, 1, message));
            }
        }
        let units = sources
            .iter()
            .map(|source| syntax::parse(source.name, source.text))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(unit) = units.iter().find(|unit| unit.target.0 > self.options.sm) {
            let message = format!(
                "the target sm_{} is newer than the device, sm_{}",
                unit.target.0, self.options.sm
            );
            return Err(LoadError::new(unit.name, unit.target.1, message));
        }
        self.modules += 1;
        let linked = link::link(&units, &mut self.memory, self.modules, self.options.seed)?;
        let module = Module::new(linked, &self.memory);
        self.callees.add(&module.program);
        Ok(module)
    }

    /// Frees the variables of a module that this device loaded.
    pub fn unload(&mut self, module: Module) {
        self.callees.remove(&module.program);
        module
            .allocations
            .into_iter()
            .for_each(|handle| self.memory.release(handle));
    }

    /// Runs a kernel. The first fault or finding stops it, and memory stays as it was then.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch<'_>) -> Result<Stats, LaunchError> {
        let capacity = self.admit(kernel, launch).map_err(LaunchError::Invalid)?;
        self.launches += 1;
        let kernel = &self.callees.extend(kernel);
        exec::run(self, kernel, launch, capacity).map_err(LaunchError::Stopped)
    }

    /// How many blocks of that launch would be resident at once, or why it is invalid.
    pub fn admit(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<usize, String> {
        validate(kernel, launch)
            .and_then(|()| exec::capacity(self, kernel, launch))
            .map_err(|reason| format!("{}: {reason}", kernel.name()))
    }

    /// What kernels have printed since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    /// What each place executed in the last launch, with [`Counting::Places`].
    pub fn take_profile(&mut self) -> Vec<(Place, Counts)> {
        std::mem::take(&mut self.profile)
    }

    /// Sets how many blocks of a launch are resident at once. With `None` the seed chooses.
    pub fn set_resident_blocks(&mut self, blocks: Option<NonZeroU32>) {
        self.resident_blocks = blocks;
    }

    /// The bytes that `malloc` may have handed out at once; 8 MiB at first.
    pub fn heap_limit(&self) -> usize {
        self.heap_limit
    }

    /// Changes [`heap_limit`](Self::heap_limit).
    pub fn set_heap_limit(&mut self, bytes: usize) {
        self.heap_limit = bytes;
    }

    /// A thread's stack in a kernel with recursion or `alloca`; 1024 at first.
    ///
    /// Without [`Kernel::with_frames`] it comes on top of [`Kernel::local_bytes`].
    pub fn stack_limit(&self) -> usize {
        self.stack_limit
    }

    /// Changes [`stack_limit`](Self::stack_limit).
    pub fn set_stack_limit(&mut self, bytes: usize) {
        self.stack_limit = bytes;
    }
}

fn validate(kernel: &Kernel, launch: &Launch<'_>) -> Result<(), String> {
    let within = |extents: [u32; 3], most: [u32; 3], total: u64| {
        extents
            .iter()
            .zip(most)
            .all(|(extent, most)| (1..=most).contains(extent))
            && exec::volume(extents) <= total
    };
    let Launch {
        grid,
        block,
        dynamic_shared,
        arguments,
    } = *launch;
    let shared = u64::from(kernel.static_shared_bytes()) + u64::from(dynamic_shared);
    let needed = kernel
        .parameters()
        .last()
        .map_or(0, |last| last.offset + last.size);
    if !within(grid, [i32::MAX as u32, 65535, 65535], MAX_GRID_BLOCKS) {
        Err(format!("a grid of {grid:?} blocks is empty or too large"))
    } else if !within(
        block,
        [MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64],
        kernel.max_threads().into(),
    ) {
        Err(format!(
            "a block of {block:?} threads is empty or too large; the kernel takes {}",
            kernel.max_threads()
        ))
    } else if let Some(required) = kernel
        .signature()
        .required_block
        .filter(|&required| required != block)
    {
        Err(format!(
            "the kernel requires a block of {required:?} threads, not {block:?}"
        ))
    } else if shared > MAX_SHARED_BYTES.into() {
        Err(format!(
            "{shared} bytes of shared memory are more than the limit of {MAX_SHARED_BYTES}"
        ))
    } else if arguments.len() < needed {
        Err(format!(
            "the arguments have {} bytes, and the kernel takes {needed}",
            arguments.len()
        ))
    } else {
        Ok(())
    }
}
