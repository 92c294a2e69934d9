//! A linked program with the shared libraries it loads: whether it can offload, and running it.

use crate::compute_capability;
use crate::{Binary, Clang, Cuda, Device, Image, ImageKind, Release, Simulator, Vendor};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

const OPENMP_RUNTIMES: [&str; 3] = ["libomp", "libomptarget", "libgomp"];

/// A program or a shared library, with everything that the dynamic loader adds to it.
#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    /// Its own file first. Empty for a script.
    binaries: Vec<Binary>,
    /// The libraries that the loader does not find.
    missing: Vec<String>,
}

impl Program {
    /// Reads the program at `path` and its libraries.
    pub fn read(path: &Path) -> Result<Self> {
        let mut program = Self {
            path: path.to_owned(),
            binaries: Binary::read(path)?.into_iter().collect(),
            missing: Vec::new(),
        };
        // `ldd` fails for scripts and static programs, which have no libraries to list.
        let listing = Command::new("ldd").arg(std::path::absolute(path)?).output();
        let listing = listing.context("cannot run ldd")?.stdout;
        for line in String::from_utf8_lossy(&listing).lines().map(str::trim) {
            let (name, found) = line.split_once(" => ").unwrap_or((line, line));
            match found.rsplit_once(" (0x") {
                Some((file, _)) if file.contains('/') => {
                    program.binaries.extend(Binary::read(file.as_ref())?)
                }
                None if found == "not found" => program.missing.push(name.to_owned()),
                _ => {}
            }
        }
        Ok(program)
    }

    /// Its files, its own first.
    pub fn binaries(&self) -> &[Binary] {
        &self.binaries
    }

    /// The device images of all its files.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.binaries.iter().flat_map(|binary| &binary.images)
    }

    /// The vendors whose devices may run it, the preferred one first.
    pub fn vendors(&self) -> Vec<Vendor> {
        let archs: Vec<_> = self.images().map(|image| image.arch.clone()).collect();
        Vendor::all_of(&archs)
    }

    fn library(&self, stem: &str) -> Option<&Binary> {
        self.binaries.iter().find(|binary| binary.is_library(stem))
    }

    /// Fails if the loader does not find one of its libraries.
    pub fn check_libraries(&self) -> Result<()> {
        ensure!(
            self.missing.is_empty(),
            "{} needs {}, which the loader does not find. \
             Link with -Wl,-rpath,FOLDER, or add the folder to LD_LIBRARY_PATH.",
            self.path.display(),
            self.missing.join(" and ")
        );
        Ok(())
    }

    /// Fails, with the cause and the fix, if the way it was linked keeps it from offloading.
    pub fn check_link(&self) -> Result<()> {
        let Some(user) = self.binaries.iter().find(|binary| binary.offloads) else {
            return Ok(());
        };
        self.check_host_runtime()?;
        ensure!(
            self.library("libomptarget").is_some(),
            "{} has target regions, but libomptarget is not linked. Link it with `devicertl cc`.",
            user.path.display()
        );
        let bare = self
            .binaries
            .iter()
            .find(|binary| binary.offloads && binary.images.is_empty());
        if let Some(bare) = bare {
            bail!(
                "{} has target regions but no device image, because its link step had no \
                 --offload-arch. Link it with `devicertl cc`.",
                bare.path.display()
            );
        }
        self.check_release()?;
        self.binaries.iter().try_for_each(check_kernels)
    }

    /// Fails if a file's device code is for another release's libomptarget.
    fn check_release(&self) -> Result<()> {
        let Some(library) = self.library("libomptarget") else {
            return Ok(());
        };
        let version = library
            .soname
            .as_ref()
            .and_then(|name| name.split('.').nth(2)?.parse::<u32>().ok());
        for binary in self.binaries.iter().filter(|binary| binary.offloads) {
            if let (Some(own), Some(version)) = (binary.compiler, version) {
                own.to_string().parse::<Release>()?;
                ensure!(
                    own == version,
                    "{} was compiled by clang {own}, but would load {}, which is of LLVM {version}. \
                     Build all device code with one release, and link with `devicertl cc`.",
                    binary.path.display(),
                    library.path.display()
                );
            }
        }
        Ok(())
    }

    /// Fails if GCC's OpenMP runtime is among the libraries.
    fn check_host_runtime(&self) -> Result<()> {
        let Some(gomp) = self.library("libgomp") else {
            return Ok(());
        };
        let place = if self.library("libomp").is_some() {
            "beside"
        } else {
            "in place of"
        };
        bail!(
            "{} would load {} {place} libomp, and offloading works with libomp alone. Drop -lgomp, \
             and build the libraries that need it with `devicertl cc`.",
            self.path.display(),
            gomp.path.display()
        )
    }

    /// Fails if a file with device code has no image for `device`.
    pub fn check_images(&self, device: &Device) -> Result<()> {
        match self.lacking(&device.arch()) {
            None => Ok(()),
            Some(binary) => {
                let archs: Vec<_> = binary.images.iter().map(|image| &*image.arch).collect();
                bail!(
                    "{} has device code for {}, but none for {device}. Build it with --offload-arch={}.",
                    binary.path.display(),
                    archs.join(" and "),
                    device.arch()
                )
            }
        }
    }

    fn lacking(&self, arch: &str) -> Option<&Binary> {
        let mut with_images = self
            .binaries
            .iter()
            .filter(|binary| !binary.images.is_empty());
        with_images.find(|binary| !binary.images.iter().any(|image| image.runs_on(arch)))
    }

    /// Fails if it neither has a use for the device nor can load code that has.
    fn check_device_use(&self) -> Result<()> {
        for binary in &self.binaries {
            if binary.has_kernels()? || binary.moves_data && !binary.images.is_empty() {
                return Ok(());
            }
        }
        let name = self.path.display();
        ensure!(self.path.metadata()?.len() > 0, "{name} is an empty file");
        if self.loads_code() {
            eprintln!(
                "devicertl: {name} has no OpenMP device code itself; only what it loads can use the device"
            );
            return Ok(());
        }
        match self.images().next() {
            None => bail!(
                "{name} has no device code, so it would run on the host alone. \
                 Compile and link it with `devicertl cc`."
            ),
            Some(_) => bail!(
                "{name} has no kernel, so it would run on the host alone. Check that its files \
                 with target regions are compiled with `devicertl cc`, and that no #if hides those."
            ),
        }
    }

    /// Whether it is a script, or it or a library of its own can load or start other code. The
    /// OpenMP runtimes and the libraries that only they need do not count: every program has them.
    fn loads_code(&self) -> bool {
        let Some(own) = self.binaries.first() else {
            return true;
        };
        let is_runtime = |it: &Binary| OPENMP_RUNTIMES.iter().any(|stem| it.is_library(stem));
        let (mut pending, mut seen) = (vec![own], HashSet::new());
        while let Some(binary) = pending.pop() {
            if binary.loads_code {
                return true;
            }
            for name in binary.needed.iter().filter(|&name| seen.insert(name)) {
                let is_named =
                    |it: &&Binary| it.soname.as_ref() == Some(name) || it.path.ends_with(name);
                let library = self.binaries.iter().find(is_named);
                pending.extend(library.filter(|it| !is_runtime(it)));
            }
        }
        false
    }

    /// The command that runs it on `device`, which it names on standard error.
    ///
    /// The simulator takes on an architecture that the program was built for.
    /// `link_step` is a program that has it.
    pub fn command(&self, mut device: Device, link_step: &Path) -> Result<Command> {
        self.check_libraries()?;
        self.check_link()?;
        self.check_device_use()?;
        if let Device::Simulator(_, simulation) = &mut device {
            let fitting = self
                .images()
                .filter_map(Image::sm)
                .filter(|sm| self.lacking(&format!("sm_{sm}")).is_none());
            let preferred = std::env::var("DEVICERTL_ARCH").unwrap_or_default();
            let sm = fitting.max().or_else(|| compute_capability(&preferred));
            simulation.sm = sm.unwrap_or(simulation.sm);
            let chips = Simulator::AMD_CHIPS.into_iter();
            let fitting = chips.filter(|chip| self.lacking(chip).is_none());
            let chip = fitting.min_by_key(|chip| !preferred.starts_with(chip));
            simulation.chip = chip.unwrap_or(simulation.chip);
        }
        self.check_images(&device)?;
        eprintln!("devicertl: running on {device}");
        if matches!(&device, Device::Simulator(_, it) if it.check) && device.vendor() == Vendor::Amd
        {
            eprintln!(
                "devicertl: note: the AMD simulator finds no races. To look for them, build the \
                 program with --offload-arch=sm_90 too."
            );
        }
        let mut command = device.command(std::path::absolute(&self.path)?)?;
        let is_unified = self.binaries.iter().any(|it| it.needs_unified_memory);
        match device.vendor() {
            Vendor::Nvidia if is_unified => _ = command.env("PTXSIM_UNIFIED", "1"),
            Vendor::Amd if is_unified || self.images().any(|it| it.arch.contains("xnack+")) => {
                command.env("HSA_XNACK", "1");
            }
            _ => {}
        }
        if self.images().any(|image| image.kind == ImageKind::Bitcode) {
            // libomptarget compiles such an image at start-up, with the ptxas or lld on the path.
            let tools = match device.vendor() {
                Vendor::Nvidia => Cuda::find()?.view(link_step)?.join("bin"),
                Vendor::Amd => Clang::find()?.program(""),
            };
            command.env("PATH", crate::prepend("PATH", &tools)?);
        }
        Ok(command)
    }
}

/// Objects compiled for different architectures link into images that each lack some kernels.
fn check_kernels(binary: &Binary) -> Result<()> {
    // Objects from `clang -r` each bring an image of their own.
    let mut symbols = BTreeMap::<_, HashSet<_>>::new();
    for image in binary
        .images
        .iter()
        .filter(|image| image.kind == ImageKind::Native)
    {
        symbols
            .entry(&image.arch)
            .or_default()
            .extend(image.symbols()?);
    }
    for (arch, present) in symbols {
        if let Some(kernel) = binary
            .kernels
            .iter()
            .find(|kernel| !present.contains(kernel.as_str()))
        {
            let advice = match kernel.contains("$_") {
                true => {
                    "clang may have numbered its lambda differently for the host and the GPU: \
                         declare the function that defines the lambda `inline`. Otherwise compile"
                }
                false => "Compile",
            };
            bail!(
                "the {arch} image of {} lacks the kernel {kernel}. {advice} all its files with the \
                 same --offload-arch, and name its static libraries on the command line.",
                binary.path.display()
            );
        }
    }
    Ok(())
}
