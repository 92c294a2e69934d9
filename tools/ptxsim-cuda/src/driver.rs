//! The process's devices, and the objects that the program has made on them.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, OnceLock};

use ptxsim::Device;
use ptxsim_cubin::{Cubin, Multiprocessor};
use ptxsim_records::{MULTIPROCESSORS, Residency};

use crate::error::{Error, Status};
use crate::fault::stop;
use crate::function::Function;
use crate::handles::{Handle, Table};
use crate::queue::{Queue, Stream, Ticket};
use crate::recorder::Recorder;
use crate::settings::Settings;
use crate::work::Work;

pub const WARP_SIZE: u32 = 32;
/// Programs size their grids by the count of multiprocessors, so a small one keeps them quick.
const FEW_MULTIPROCESSORS: u32 = 4;

/// `None` if `CUDA_VISIBLE_DEVICES` leaves no device.
static DRIVER: OnceLock<Option<Mutex<Driver>>> = OnceLock::new();

thread_local! {
    /// The device whose context is current.
    pub static CURRENT: Cell<Option<Ordinal>> = const { Cell::new(None) };
}

/// An index into [`Driver::gpus`], which is also the API's `CUdevice`.
pub type Ordinal = usize;

pub struct Driver {
    pub gpus: Vec<Gpu>,
    pub sm: u32,
    pub multiprocessor: Multiprocessor,
    pub residency: Option<Residency>,
    /// Whether kernels can use any memory of the process.
    pub unified: bool,
    pub recorder: Recorder,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub streams: Table<Stream>,
    /// The latest recording of each event.
    pub events: Table<Option<Recording>>,
    pub queue: Queue<Work>,
    /// Whether work waits in its stream until the host needs it.
    pub defers_work: bool,
    /// The start and the length of each pinned or managed block that this library allocated.
    pub host_blocks: BTreeMap<u64, usize>,
    /// Simulated nanoseconds. Only kernels and copies between places on devices take time.
    pub clock: u64,
}

#[derive(Clone, Copy)]
pub struct Recording {
    pub ticket: Ticket,
    pub gpu: Ordinal,
    /// The clock when its stream came to it.
    pub time: u64,
}

/// A visible device, with its primary context.
pub struct Gpu {
    pub device: Device,
    /// Its number among all devices, as `CUDA_VISIBLE_DEVICES` counts them.
    pub number: u32,
    pub context_users: u32,
    pub context_flags: u32,
    /// The heap gets its size when the first kernel that can use it is launched.
    pub has_heap: bool,
    /// After a kernel's fault, all work on the device fails with this.
    pub status: Status,
}

pub struct Module {
    pub gpu: Ordinal,
    pub code: ptxsim::Module,
    /// `None` if it came as PTX text.
    pub cubin: Option<Cubin>,
    /// The functions looked up so far. A name keeps its handle, and with it its attributes.
    pub functions: HashMap<String, Handle>,
}

impl Gpu {
    /// Sets aside what `function` needs. As with the driver, the stack stays that large afterwards.
    pub fn prepare_for(&mut self, function: &Function) {
        let stack = function.resources().and_then(|it| it.stack_bytes);
        let stack = (self.device.stack_limit()).max(stack.unwrap_or(0) as usize);
        self.device.set_stack_limit(stack);
        self.has_heap |= function.uses_heap;
    }
}

impl Driver {
    pub fn init() -> Status {
        let driver = DRIVER.get_or_init(|| {
            let settings = Settings::read(|name| std::env::var_os(name));
            let driver = settings.and_then(Self::new);
            let driver = driver.unwrap_or_else(|error| stop(format_args!("ptxsim: {error}")));
            crate::host_access::watch();
            (!driver.gpus.is_empty()).then(|| Mutex::new(driver))
        });
        driver.as_ref().map(drop).ok_or(Error::NO_DEVICE)
    }

    fn new(settings: Settings) -> Result<Self, String> {
        if let Some(warning) = &settings.warning {
            eprintln!("ptxsim: {warning}");
        }
        let devices = Device::several(&settings.options, settings.visible.len() as u32);
        let gpu = |(mut device, &number): (Device, _)| {
            if settings.unified {
                // SAFETY: the kernels are the program's own code, and the user asked for this.
                unsafe { device.reach_host_memory() };
            }
            Gpu {
                device,
                number,
                context_users: 0,
                context_flags: 0,
                has_heap: false,
                status: Ok(()),
            }
        };
        Ok(Self {
            gpus: devices
                .into_iter()
                .zip(&settings.visible)
                .map(gpu)
                .collect(),
            sm: settings.options.sm,
            multiprocessor: Multiprocessor::of(settings.options.sm),
            residency: settings.residency,
            unified: settings.unified,
            recorder: Recorder::new(&settings)?,
            modules: Table::new(),
            functions: Table::new(),
            streams: Table::new(),
            events: Table::new(),
            queue: Queue::new(settings.options.seed),
            defers_work: settings.options.check || settings.options.seed != 0,
            host_blocks: BTreeMap::new(),
            clock: 0,
        })
    }

    pub fn lock() -> Result<MutexGuard<'static, Self>, Error> {
        let driver = DRIVER.get().and_then(Option::as_ref);
        let driver = driver.ok_or(Error::NOT_INITIALIZED)?;
        Ok(driver.lock().expect("a panic in an entry point aborts"))
    }

    /// For work in `stream`, which must exist, on a device that has not faulted.
    pub fn on(stream: Handle) -> Result<(MutexGuard<'static, Self>, Stream), Error> {
        let mut driver = Self::lock()?;
        let stream = match stream.is_default_stream() {
            true => Stream::default_of(CURRENT.get().unwrap_or(0), stream),
            false => *driver.streams.get(stream)?,
        };
        driver.gpus[stream.gpu].status?;
        Ok((driver, stream))
    }

    /// For work in the current context.
    pub fn current() -> Result<(MutexGuard<'static, Self>, Ordinal), Error> {
        Self::on(Handle::NULL).map(|(driver, stream)| (driver, stream.gpu))
    }

    /// Whether `address` is in a pinned or managed block, which the host and streams both reach.
    pub fn is_pinned(&self, address: u64) -> bool {
        let block = self.host_blocks.range(..=address).next_back();
        block.is_some_and(|(start, &bytes)| address - start < bytes as u64)
    }

    /// The device that the API calls `device`.
    pub fn gpu(&mut self, device: i32) -> Result<&mut Gpu, Error> {
        let ordinal = Ordinal::try_from(device).map_err(|_| Error::INVALID_DEVICE)?;
        self.gpus.get_mut(ordinal).ok_or(Error::INVALID_DEVICE)
    }

    /// The device that has memory at `address`, as copies find it. If none has, any will refuse.
    pub fn owner(&mut self, address: u64) -> &mut Device {
        let has = |gpu: &Gpu| gpu.device.allocation(address).is_some();
        let ordinal = self.gpus.iter().position(has).unwrap_or(0);
        &mut self.gpus[ordinal].device
    }

    pub fn multiprocessors(&self) -> u32 {
        match self.residency {
            Some(Residency::Full) => MULTIPROCESSORS,
            _ => FEW_MULTIPROCESSORS,
        }
    }
}
