//! The process's one device, and the objects that the program has made on it.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, OnceLock};

use ptxsim::{Device, Kernel};

use crate::error::{Error, Status, stop};
use crate::handles::{Handle, Table};
use crate::settings::Settings;
use crate::stats::StatsFile;

pub const WARP_SIZE: u32 = 32;
pub const MULTIPROCESSORS: u32 = 4;
pub const REGISTERS_PER_BLOCK: u32 = 65536;
/// A kernel has to ask for more shared memory than this.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

static DRIVER: OnceLock<Mutex<Driver>> = OnceLock::new();

pub struct Driver {
    pub device: Device,
    pub sm: u32,
    /// Whether kernels can use any memory of the process.
    pub unified: bool,
    pub stats: Option<StatsFile>,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub streams: Table<()>,
    /// The time at which each event was last recorded.
    pub events: Table<Option<u64>>,
    /// The start of each pinned or managed block that this library allocated.
    pub host_blocks: HashSet<u64>,
    pub context_users: u32,
    pub context_flags: u32,
    /// Simulated nanoseconds. Only kernels and copies within the device take time.
    pub clock: u64,
}

pub struct Module {
    pub code: ptxsim::Module,
    pub registers: HashMap<String, u32>,
    /// The functions looked up so far. A name keeps its handle, and with it its attributes.
    pub functions: HashMap<String, Handle>,
}

pub struct Function {
    pub kernel: Kernel,
    /// Per thread. Unknown for a module that came as PTX text.
    pub registers: Option<u32>,
    pub max_dynamic_shared: u32,
}

impl Driver {
    pub fn init() {
        DRIVER.get_or_init(|| {
            let settings = Settings::read(|name| std::env::var_os(name));
            let driver = settings.and_then(Self::new);
            Mutex::new(driver.unwrap_or_else(|error| stop(format_args!("ptxsim: {error}"))))
        });
    }

    fn new(
        Settings {
            options,
            stats,
            unified,
        }: Settings,
    ) -> Result<Self, String> {
        let stats = stats.map(|path| {
            StatsFile::create(&path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))
        });
        let sm = options.sm;
        let mut device = Device::new(options);
        if unified {
            // SAFETY: the kernels are the program's own code, and the user asked for this.
            unsafe { device.reach_host_memory() };
        }
        Ok(Self {
            device,
            sm,
            unified,
            stats: stats.transpose()?,
            modules: Table::new(),
            functions: Table::new(),
            streams: Table::new(),
            events: Table::new(),
            host_blocks: HashSet::new(),
            context_users: 0,
            context_flags: 0,
            clock: 0,
        })
    }

    pub fn lock() -> Result<MutexGuard<'static, Self>, Error> {
        let driver = DRIVER.get().ok_or(Error::NOT_INITIALIZED)?;
        Ok(driver.lock().expect("a panic in an entry point aborts"))
    }

    /// For work on `stream`. No earlier work is ever pending, so the stream only has to exist.
    pub fn on(stream: Handle) -> Result<MutexGuard<'static, Self>, Error> {
        let mut driver = Self::lock()?;
        if !stream.is_default_stream() {
            driver.streams.get(stream)?;
        }
        Ok(driver)
    }

    pub fn check_device(ordinal: i32) -> Status {
        DRIVER.get().ok_or(Error::NOT_INITIALIZED)?;
        if ordinal == 0 {
            Ok(())
        } else {
            Err(Error::INVALID_DEVICE)
        }
    }
}

impl Function {
    /// The largest block that a GPU would launch, so that programs meet the same limit here.
    pub fn max_threads(&self) -> u32 {
        self.kernel
            .max_threads()
            .min(self.registers.map_or(u32::MAX, threads_that_fit))
    }
}

/// A thread gets its registers eight at a time, and the register file has four equal parts.
fn threads_that_fit(registers: u32) -> u32 {
    let per_warp = registers.clamp(1, 255).next_multiple_of(8) * WARP_SIZE;
    REGISTERS_PER_BLOCK / 4 / per_warp * 4 * WARP_SIZE
}

#[cfg(test)]
mod tests {
    #[test]
    fn registers_limit_the_block() {
        assert_eq!(
            [64, 65, 80, 89, 128, 255].map(super::threads_that_fit),
            [1024, 896, 768, 640, 512, 256]
        );
    }
}
