//! Running a program on a GPU or on the simulator, and never on the host.

use crate::{Driver, HsaDriver, Vendor, cache, prepend};
use anyhow::{Context, Result, ensure};
use ptxsim_records::{MAX_DEVICES, Profile, Residency};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A folder with the simulator that stands in for one vendor's driver.
#[derive(Clone, Debug)]
pub struct Simulator {
    folder: PathBuf,
    vendor: Vendor,
}

impl Simulator {
    /// The AMD chips that can be simulated.
    pub const AMD_CHIPS: [&str; 2] = ["gfx90a", "gfx942"];

    /// The name under which libomptarget loads the driver of `vendor`.
    pub fn file_name(vendor: Vendor) -> &'static str {
        match vendor {
            Vendor::Nvidia => "libcuda.so",
            Vendor::Amd => "libhsa-runtime64.so",
        }
    }

    /// The simulator for `vendor` in `folder`.
    pub fn at(folder: &Path, vendor: Vendor) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let simulator = Self { folder, vendor };
        let library = simulator.library();
        ensure!(library.exists(), "{} is missing", library.display());
        Ok(simulator)
    }

    /// Has `cargo`, which builds in `target`, bring the simulator for `vendor` up to date.
    pub fn build(cargo: &mut Command, target: &Path, vendor: Vendor) -> Result<Self> {
        let package = match vendor {
            Vendor::Nvidia => "ptxsim-cuda",
            Vendor::Amd => "amdsim-hsa",
        };
        cargo.args(["build", "--package", package, "--target-dir"]);
        crate::output(cargo.arg(target))?;
        let folder = target.join("debug");
        // cargo cannot give a library a name with a hyphen.
        let name = Self::file_name(vendor);
        if name.contains('-') {
            match symlink(name.replace('-', "_"), folder.join(name)) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                linked => linked?,
            }
        }
        Self::at(&folder, vendor)
    }

    /// Whose GPUs it simulates.
    pub fn vendor(&self) -> Vendor {
        self.vendor
    }

    /// The path of its library.
    pub fn library(&self) -> PathBuf {
        self.folder.join(Self::file_name(self.vendor))
    }
}

/// The simulator's settings.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// Whether to look for races and other faults.
    pub check: bool,
    /// Chooses the order of threads. 0 is the natural order.
    pub seed: u64,
    /// Where to write the counts of each launch.
    pub stats: Option<PathBuf>,
    /// The compute capability to claim, 90 for sm_90.
    pub sm: u32,
    /// The chip that the AMD simulator is, one of [`Simulator::AMD_CHIPS`].
    pub chip: &'static str,
    /// How many blocks are resident at once. With `None` the seed chooses.
    pub resident: Option<Residency>,
    /// How many devices there are.
    pub devices: u32,
    /// The folder in which to keep the counts of each source line.
    pub profile: Option<PathBuf>,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            check: false,
            seed: 0,
            stats: None,
            sm: 90,
            chip: Simulator::AMD_CHIPS[0],
            resident: None,
            devices: 1,
            profile: None,
        }
    }
}

impl Simulation {
    /// Sets each of the simulator's variables, or removes the one that `command` would inherit.
    fn configure(&self, command: &mut Command, vendor: Vendor) -> Result<()> {
        let number = |value: u64| Some(value.to_string().into());
        let path = |path: &Option<PathBuf>| {
            let absolute = path.as_ref().map(std::path::absolute).transpose();
            absolute.map(|path| path.map(PathBuf::into_os_string))
        };
        let settings: [(_, Option<OsString>); _] = [
            ("PTXSIM_SEED", number(self.seed)),
            match vendor {
                Vendor::Nvidia => ("PTXSIM_SM", number(self.sm.into())),
                Vendor::Amd => ("AMDSIM_CHIP", Some(self.chip.into())),
            },
            ("PTXSIM_CHECK", number(1).filter(|_| self.check)),
            (
                "PTXSIM_DEVICES",
                number(self.devices.into()).filter(|_| self.devices > 1),
            ),
            (
                "PTXSIM_RESIDENT",
                self.resident.map(|it| it.to_string().into()),
            ),
            ("PTXSIM_STATS", path(&self.stats)?),
            (Profile::SETTING, path(&self.profile)?),
        ];
        for (name, value) in settings {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if self.check {
            // libomptarget's pool would keep freed memory valid, and hand out written memory.
            command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        }
        Ok(())
    }
}

/// Where kernels run.
#[derive(Clone, Debug)]
pub enum Device {
    /// The first GPU of the NVIDIA driver.
    Gpu(Driver),
    /// The first GPU of AMD's HSA runtime.
    AmdGpu(HsaDriver),
    /// The PTX simulator or the AMD simulator.
    Simulator(Simulator, Simulation),
}

impl Device {
    /// The first GPU of `vendor`, or why there is none.
    pub fn gpu(vendor: Vendor) -> Result<Self> {
        match vendor {
            Vendor::Nvidia => Driver::probe().map(Self::Gpu),
            Vendor::Amd => HsaDriver::probe().map(Self::AmdGpu),
        }
    }

    /// Whose GPU it is, or simulates.
    pub fn vendor(&self) -> Vendor {
        Vendor::of(&self.arch())
    }

    /// The architecture to compile for.
    pub fn arch(&self) -> String {
        match self {
            Self::Gpu(driver) => format!("sm_{}", driver.gpus[0].sm),
            Self::AmdGpu(driver) => driver.archs[0].clone(),
            Self::Simulator(simulator, simulation) => match simulator.vendor {
                Vendor::Nvidia => format!("sm_{}", simulation.sm),
                Vendor::Amd => simulation.chip.into(),
            },
        }
    }

    /// A command that runs `program` with this device, and fails if it cannot offload.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(program);
        command.env("OMP_TARGET_OFFLOAD", "mandatory");
        let library = match self {
            Self::Gpu(driver) => driver.library.clone(),
            Self::AmdGpu(driver) => driver.library.clone(),
            Self::Simulator(simulator, simulation) => {
                simulation.configure(&mut command, simulator.vendor)?;
                simulator.library()
            }
        };
        if self.vendor() == Vendor::Amd {
            // libomptarget would put NVIDIA's GPUs first, for a program with images for both.
            command.env("CUDA_VISIBLE_DEVICES", "");
        }
        // libomptarget asks for the name without a version, which a driver without a toolkit often
        // lacks, and other programs for the one with `.1`. Both must mean the chosen device.
        let name = Simulator::file_name(self.vendor());
        let names = cache::entry(&format!("driver-{}", cache::key(&library)), |folder| {
            symlink(&library, folder.join(name))?;
            Ok(symlink(&library, folder.join(format!("{name}.1")))?)
        })?;
        command.env("LD_LIBRARY_PATH", prepend("LD_LIBRARY_PATH", &names)?);
        Ok(command)
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Gpu(driver) => write!(f, "{} ({})", driver.gpus[0].name, self.arch()),
            Self::AmdGpu(_) => write!(f, "an AMD GPU ({})", self.arch()),
            Self::Simulator(..) => write!(f, "the simulator ({})", self.arch()),
        }
    }
}

/// The choices of `--device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceKind {
    /// The first GPU of NVIDIA's driver, or of AMD's
    Gpu,
    /// The simulator
    Sim,
}

/// The options of every command that runs a program.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct RunOptions {
    /// Where kernels run [default: a GPU if there is one, unless an option needs the simulator]
    #[arg(long)]
    pub device: Option<DeviceKind>,
    /// Report races, divergent barriers and bad accesses (simulator)
    #[arg(long)]
    pub check: bool,
    /// Vary the order of lanes, warps and blocks (simulator)
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Write each launch's counts and resources as JSON (simulator)
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// Keep this many blocks resident at once, or as many as an H100 holds (simulator)
    #[arg(long, value_name = "N|full")]
    pub resident: Option<Residency>,
    /// Offer this many devices, each with its own memory (simulator)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_DEVICES)))]
    pub devices: Option<u32>,
}

impl RunOptions {
    /// The NVIDIA device that the options ask for. `simulator` is called only if that is the one.
    pub fn device(&self, simulator: impl FnOnce() -> Result<Simulator>) -> Result<Device> {
        self.device_of(&[Vendor::Nvidia], |_| simulator())
    }

    /// The device that the options ask for: a GPU of one of `vendors`, or the simulator of the first.
    pub fn device_of(
        &self,
        vendors: &[Vendor],
        simulator: impl FnOnce(Vendor) -> Result<Simulator>,
    ) -> Result<Device> {
        let any_gpu = || {
            let or_next =
                |found: Result<_>, &next| found.or_else(|error| Device::gpu(next).or(Err(error)));
            vendors[1..].iter().fold(Device::gpu(vendors[0]), or_next)
        };
        let simulates = self.check
            || self.seed.is_some()
            || self.stats.is_some()
            || self.resident.is_some()
            || self.devices.is_some();
        match self.device {
            Some(DeviceKind::Gpu) => {
                ensure!(
                    !simulates,
                    "--check, --seed, --stats, --resident and --devices need --device sim"
                );
                return any_gpu().context("cannot use --device gpu (try --device sim)");
            }
            None if !simulates && let Ok(gpu) = any_gpu() => return Ok(gpu),
            _ => {}
        }
        let simulation = Simulation {
            check: self.check,
            seed: self.seed.unwrap_or(0),
            stats: self.stats.clone(),
            resident: self.resident,
            devices: self.devices.unwrap_or(1),
            ..Simulation::default()
        };
        Ok(Device::Simulator(simulator(vendors[0])?, simulation))
    }
}
