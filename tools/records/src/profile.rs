//! The counts behind `devicertl profile`.
//!
//! Each process keeps a running total for each kernel, in a file of its own in the profile's folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Bound;

/// Defines a struct of counters that add up field by field.
macro_rules! counters {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: u64,)*
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counters! {
    /// What some code executed. An access or a branch counts once for the lanes that make it together.
    Counts {
        /// PTX instructions, each once for all the lanes that reach it together.
        warp_instructions,
        /// The same, once for each lane.
        thread_instructions,
        /// Conditional branches.
        branches,
        /// Those at which the lanes parted.
        divergent_branches,
        /// Barrier instructions.
        barriers,
        /// Atomic updates, once for each lane.
        atomics,
        /// Those of global memory.
        global_atomics,
        /// Calls of `malloc` and `free`, once for each lane.
        heap_calls,
        /// Loads, stores and atomics that reach global memory.
        global_accesses,
        /// The 32-byte sectors that they touch.
        global_sectors,
        /// The sectors that would do if the bytes of each access lay side by side.
        least_global_sectors,
        /// The different bytes that each access asks for.
        global_bytes_used,
        /// Loads, stores and atomics that reach shared memory.
        shared_accesses,
        /// The extra passes that they need because lanes want different words of one bank.
        bank_conflicts,
    }
}

counters! {
    /// The driver's calls that allocate device memory, or copy between it and the host.
    Copies {
        /// Allocations.
        allocations,
        /// Copies from the host.
        copies_in,
        /// Copies to the host.
        copies_out,
        /// The bytes from the host.
        bytes_to_device,
        /// The bytes to the host.
        bytes_from_device,
    }
}

/// The code of one source line in one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The function's name in the PTX. It stands also for what was inlined into it.
    pub function: String,
    /// The file and the line, if there are line tables.
    pub source: Option<(String, u32)>,
    /// Whether the line table marks this as a library's code that was inlined at that line.
    pub is_inlined_library: bool,
}

impl Place {
    /// In a line table, this column marks a library's code that was inlined at the line.
    pub const INLINED_LIBRARY_COLUMN: u32 = u16::MAX as u32;
}

/// A launch's sizes, and what it takes of a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The device's compute capability.
    pub sm: u32,
    /// The AMD chip, if the device is one. Then `sm` is 0, a warp is a wave, and a multiprocessor is a
    /// compute unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chip: Option<String>,
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Registers for each thread. `None` for a module that came as PTX text, as with the spills.
    pub registers: Option<u32>,
    /// The stack of each thread.
    pub stack_bytes: u64,
    /// What the machine code's frames hold beyond the local variables: spilled and saved registers.
    pub spill_bytes: Option<u64>,
    /// Static shared memory for each block, as the cubin counts it.
    pub shared_bytes: u32,
    /// The variables in that, with their sizes.
    pub shared_variables: Vec<(String, u64)>,
    /// Shared memory that the launch adds for each block.
    pub dynamic_shared_bytes: u32,
    /// Blocks resident on one multiprocessor.
    pub blocks_per_sm: u32,
    /// Warps resident on one multiprocessor.
    pub warps_per_sm: u32,
    /// What keeps out another block.
    pub occupancy_limit: String,
    /// What takes most of its estimated time. `None` on an AMD chip.
    pub bound: Option<Bound>,
}

/// One kernel, over all its launches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelProfile {
    /// Its name in the PTX.
    pub name: String,
    /// How often it ran.
    pub launches: u64,
    /// The launch that executed the most.
    pub shape: Shape,
    /// That launch's warp instructions.
    pub longest_launch: u64,
    /// The estimate for all launches together on an H200. `None` on an AMD chip.
    pub estimated_microseconds: Option<f64>,
    /// The copies to the device just before its launches, and from the device just after them.
    pub copies: Copies,
    /// What each place executed, in order of place.
    pub places: Vec<(Place, Counts)>,
}

impl KernelProfile {
    /// Adds further launches of the same kernel.
    pub fn merge(&mut self, other: Self) {
        if other.longest_launch > self.longest_launch || self.launches == 0 {
            (self.name, self.shape) = (other.name, other.shape);
            self.longest_launch = other.longest_launch;
        }
        self.launches += other.launches;
        let estimates = [self.estimated_microseconds, other.estimated_microseconds];
        self.estimated_microseconds = estimates.into_iter().flatten().reduce(|a, b| a + b);
        self.copies += other.copies;
        let mut places = BTreeMap::<_, Counts>::new();
        for (place, counts) in self.places.drain(..).chain(other.places) {
            *places.entry(place).or_default() += counts;
        }
        self.places = places.into_iter().collect();
    }
}

/// What one file of the folder holds.
#[derive(Serialize, Deserialize)]
enum Part<Kernel> {
    Kernel(Kernel),
    Copies(Copies),
}

/// A whole run.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The kernels that ran, by name.
    pub kernels: BTreeMap<String, KernelProfile>,
    /// All copies, next to a launch or not.
    pub copies: Copies,
}

impl Profile {
    /// The environment variable that names the folder.
    pub const SETTING: &str = "PTXSIM_PROFILE";

    /// Adds up what all processes have written to `folder`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut profile = Self::default();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension() != Some("json".as_ref()) {
                continue;
            }
            match serde_json::from_slice::<Part<KernelProfile>>(&fs::read(path)?)? {
                Part::Kernel(kernel) => {
                    let total = profile.kernels.entry(kernel.name.clone()).or_default();
                    total.merge(kernel);
                }
                Part::Copies(copies) => profile.copies += copies,
            }
        }
        Ok(profile)
    }
}

/// One process's part of a [`Profile`].
pub struct ProfileWriter {
    folder: PathBuf,
    /// Process ids would not do: they repeat, in time and between machines.
    id: u64,
    /// Each with the number of its file.
    kernels: HashMap<String, (usize, KernelProfile)>,
    copies: Copies,
}

impl ProfileWriter {
    /// A writer into `folder`, which must exist.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            id: RandomState::new().hash_one(std::process::id()),
            kernels: HashMap::new(),
            copies: Copies::default(),
        }
    }

    /// Adds launches or copies to the kernel that `more` names.
    pub fn add_to_kernel(&mut self, more: KernelProfile) -> io::Result<()> {
        let fresh = (self.kernels.len() + 1, KernelProfile::default());
        let (number, total) = self.kernels.entry(more.name.clone()).or_insert(fresh);
        total.merge(more);
        let (number, text) = (*number, serde_json::to_vec(&Part::Kernel(&*total))?);
        self.replace(number, &text)
    }

    /// Adds to the run's total of copies.
    pub fn add_copies(&mut self, more: Copies) -> io::Result<()> {
        self.copies += more;
        self.replace(0, &serde_json::to_vec(&Part::<()>::Copies(self.copies))?)
    }

    fn replace(&self, number: usize, text: &[u8]) -> io::Result<()> {
        let draft = self.folder.join(format!("{:016x}-{number}", self.id));
        fs::write(&draft, text)?;
        fs::rename(&draft, draft.with_extension("json"))
    }
}
