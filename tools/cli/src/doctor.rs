//! `devicertl doctor`

use crate::libraries;
use anyhow::{Context, Result, ensure};
use devicertl_toolkit::records::LoopBodies;
use devicertl_toolkit::{
    Clang, Compiler, Cuda, Device, Driver, HsaDriver, ImageKind, Language, OLDEST_SM, Program,
    RunOptions, Runtime, Tools, Vendor, output,
};
use std::path::Path;
use std::process::Command;

/// Prints a line for each thing that offloading needs, with the fix for each that is wrong.
pub fn check_machine() -> Result<()> {
    let mut report = Report::default();
    let clang = report.line("clang", Clang::find(), |clang| {
        let program = clang.program("clang");
        let version = output(Command::new(&program).arg("-dumpversion"))?;
        Ok(format!("{} at {}", version.trim_end(), program.display()))
    });
    if let Some(clang) = &clang {
        report.line(
            "libomptarget",
            Ok(clang.libraries().join("libomptarget.so")),
            |library| {
                Program::read(library)?.check_libraries()?;
                Ok(library.display().to_string())
            },
        );
    }
    let cuda = report.line("CUDA", Cuda::find(), |cuda| {
        let version = output(Command::new(cuda.root().join("bin/ptxas")).arg("--version"))?;
        let release = version.split(", ").find(|part| part.starts_with("release"));
        Ok(format!(
            "{} in {}",
            release.unwrap_or("a toolkit"),
            cuda.root().display()
        ))
    });
    let runtime = report.line("runtime", libraries::runtime(Vendor::Nvidia), |runtime| {
        Ok(runtime.folder().display().to_string())
    });
    let amd = HsaDriver::probe();
    match Driver::probe() {
        Ok(driver) => drop(report.line("driver", Ok(driver), describe_driver)),
        Err(reason) if amd.is_ok() => print_line("none", "driver", &reason.to_string()),
        Err(reason) => print_line(
            "none",
            "driver",
            &format!("{reason}; `devicertl run` uses the simulator"),
        ),
    }
    if let Ok(driver) = amd {
        print_line("ok", "AMD driver", &driver.archs.join(", "));
    }
    if let (Some(clang), Some(cuda), Some(_)) = (clang, cuda, runtime) {
        let device = RunOptions::default().device_of(&Vendor::all_of(&[]), libraries::simulator);
        report.line("test kernel", device, |device| {
            let runtime = libraries::runtime(device.vendor())?;
            run_probe(&Tools { clang, cuda }, &runtime, device)
        });
    }
    ensure!(
        report.problems == 0,
        "{} of the checks failed",
        report.problems
    );
    Ok(())
}

#[derive(Default)]
struct Report {
    problems: usize,
}

impl Report {
    /// Prints what `describe` says of the thing found, or what is wrong.
    fn line<T>(
        &mut self,
        title: &str,
        found: Result<T>,
        describe: impl FnOnce(&T) -> Result<String>,
    ) -> Option<T> {
        let described = found.and_then(|thing| Ok((describe(&thing)?, thing)));
        match &described {
            Ok((text, _)) => print_line("ok", title, text),
            Err(error) => print_line("FAILED", title, &format!("{error:#}")),
        }
        self.problems += usize::from(described.is_err());
        described.ok().map(|(_, thing)| thing)
    }
}

fn print_line(verdict: &str, title: &str, text: &str) {
    println!("{verdict:<7}{title:<14}{text}");
}

fn describe_driver(driver: &Driver) -> Result<String> {
    let gpus: Vec<_> = driver
        .gpus
        .iter()
        .map(|gpu| format!("{} (sm_{})", gpu.name, gpu.sm))
        .collect();
    let gpus = gpus.join(", ");
    ensure!(
        driver.gpus[0].sm >= OLDEST_SM,
        "{gpus}: the runtime needs sm_{OLDEST_SM} or later. Use --device sim."
    );
    let link = driver.library.with_file_name("libcuda.so");
    ensure!(
        link.exists(),
        "{gpus}, but libomptarget looks for libcuda.so and would run on the host. Start programs \
         with `devicertl run`, or: ln -s {}",
        devicertl_toolkit::quote([&driver.library, &link])
    );
    Ok(gpus)
}

fn run_probe(tools: &Tools, runtime: &Runtime, device: &Device) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("probe.c"), folder.path().join("probe"));
    std::fs::write(&source, include_str!("../assets/probe.c"))?;
    let mut clang = Compiler::new(tools, runtime, &[device.arch()])?.command(Language::C);
    output(clang.arg("-O2").arg(source).arg("-o").arg(&program)).with_context(|| {
        format!(
            "it does not compile; the CUDA toolkit must support {}",
            device.arch()
        )
    })?;
    output(&mut device.command(program)?).with_context(|| {
        format!("it does not run on {device}; a driver must be as new as the CUDA toolkit")
    })?;
    Ok(format!("gave the right sum on {device}"))
}

/// Lists the device code of the program at `path`, and fails if it could not offload here.
pub fn examine(path: &Path) -> Result<()> {
    let program = Program::read(path)?;
    ensure!(
        !program.binaries().is_empty(),
        "{} is not a 64-bit ELF file",
        path.display()
    );
    ensure!(
        !program.binaries()[0].is_object,
        "{} is an object file; link it first",
        path.display()
    );
    for binary in program.binaries() {
        for image in &binary.images {
            println!("{}: image for {}", binary.path.display(), image.arch);
            if image.kind == ImageKind::Bitcode {
                println!("  bitcode, compiled when the program starts");
                continue;
            }
            println!(
                "  {:<14}{:>9}{:>14}  kernel",
                "mode", "registers", "shared bytes"
            );
            let bodies = LoopBodies::in_image(&*image.bytes);
            for kernel in image.kernels(&Tools::find()?)? {
                let name = bodies
                    .0
                    .get(&kernel.name)
                    .map_or(kernel.name, ToString::to_string);
                println!(
                    "  {:<14}{:>9}{:>14}  {}",
                    kernel.mode, kernel.registers, kernel.shared_bytes, name
                );
            }
        }
    }
    program.check_libraries()?;
    program.check_link()?;
    ensure!(
        program.images().next().is_some(),
        "{} has no device code. If it has target regions, compile and link it with `devicertl cc`.",
        path.display()
    );
    let mut vendors = program.vendors().into_iter().chain(Vendor::ALL);
    let gpu = vendors.find_map(|vendor| Device::gpu(vendor).ok());
    gpu.map_or(Ok(()), |gpu| program.check_images(&gpu))
}
