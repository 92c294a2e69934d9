//! NVIDIA's assembler and linker.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use devicertl_llvm::{Function, Module};
use devicertl_toolkit::cubin::Cubin;
use devicertl_toolkit::{Kernel, PTXAS_ATTRIBUTE, decode_ptxas_flags};

use super::tool::{self, Failure};
use super::{kept_ptx, registers, stack};
use crate::ir::marks::Origin;
use crate::options::Options;

const THREAD_BOUND: &str = ".maxntid";
const RESIDENT_BLOCKS: &str = ".minnctapersm";
const MOST_REGISTERS: u32 = 255;
const BLOCK_REGISTERS: u32 = 64 << 10;
/// A block gets its registers in these steps: for each thread, and for four warps at a time.
const REGISTER_GRANULE: u32 = 8;
const THREAD_GRANULE: u32 = 128;
/// With these, half of a multiprocessor's threads are resident, and the library spills little.
const REGISTERS_FOR_LIBRARY: u32 = 64;

/// What `ptxas` is told about a unit, beside its text.
pub struct Settings {
    /// The user's.
    flags: Vec<OsString>,
    /// Whether its only kernel is a target region, whose thread bound is the compiler's and not the user's.
    is_target_region: bool,
    /// Whether it has a kernel, and all other functions are the runtime's or libdevice's.
    has_only_library: bool,
    /// The most registers that its functions may need, for the sake of kernels in other units.
    register_limit: Option<u32>,
}

impl Settings {
    pub fn of(module: &Module<'_>, register_limit: Option<u32>, options: &Options) -> Self {
        let (kernels, others): (Vec<_>, Vec<_>) =
            (module.definitions().into_iter()).partition(|each| each.is_kernel());
        let is_library = |&each: &Function| Origin::is_library(each);
        // The flags are those with which the kernel, or else the first function that has any, was compiled.
        let owners = if kernels.is_empty() {
            &others
        } else {
            &kernels
        };
        let text = owners.iter().find_map(|each| each.text(PTXAS_ATTRIBUTE));
        let compiled_with = text.iter().flat_map(|text| decode_ptxas_flags(text));
        Self {
            flags: (compiled_with.map(OsString::from))
                .chain(options.ptxas.iter().cloned())
                .collect(),
            is_target_region: matches!(kernels[..], [only] if only.name().starts_with(Kernel::PREFIX)),
            has_only_library: !kernels.is_empty() && others.iter().all(is_library),
            register_limit,
        }
    }
}

/// A program of the CUDA toolkit.
pub fn tool(options: &Options, name: &str) -> Result<PathBuf> {
    options.cuda_file(&format!("bin/{name}"))
}

/// The outcome of a run of `ptxas`.
pub struct Assembled {
    /// The text that the cubin keeps for the simulator.
    pub ptx: String,
    /// Its warnings, and what `-v` asks for.
    pub messages: String,
    cubin: Cubin,
}

/// Makes the cubin for `ptx` at `path`.
///
/// Told the size of a block, `ptxas` takes all the registers that one such block could have, which
/// costs occupancy. So the bound stays only if a block would not fit without it, or if the user has
/// asked for a number of resident blocks.
pub fn assemble(
    ptx: &str,
    settings: &Settings,
    path: &Path,
    options: &Options,
) -> Result<Assembled> {
    let threads = directive(ptx, THREAD_BOUND);
    let blocks = directive(ptx, RESIDENT_BLOCKS);
    let Some((bound, threads)) = threads else {
        return spare_registers(ptx, settings, path, options);
    };
    let resident = threads.next_multiple_of(THREAD_GRANULE) * blocks.map_or(1, |(_, count)| count);
    let allowed = BLOCK_REGISTERS / resident.max(1) / REGISTER_GRANULE * REGISTER_GRANULE;
    if settings.is_target_region && blocks.is_none() {
        let unbound = spare_registers(&ptx.replacen(bound, "", 1), settings, path, options)?;
        let cubin = &unbound.cubin;
        // The functions of other units and of the driver may take any number.
        let registers = match cubin.calls_pointers() || !cubin.imported_functions.is_empty() {
            true => MOST_REGISTERS,
            false => cubin.most_registers(),
        };
        if registers <= allowed {
            return Ok(unbound);
        }
    }
    spare_registers(ptx, settings, path, options).or_else(|error| {
        // `ptxas` fits a direct callee to the bound, but refuses one that is called through a pointer.
        let limit = settings
            .register_limit
            .map_or(allowed, |limit| limit.min(allowed));
        match error.is::<Failure>() && allowed < MOST_REGISTERS {
            true => run_ptxas(
                ptx,
                &with_register_limit(&settings.flags, limit),
                path,
                options,
            ),
            false => Err(error),
        }
    })
}

/// The line with the directive of that `name`, and the product of its numbers. Of several kernels,
/// the one with the greatest counts.
fn directive<'a>(ptx: &'a str, name: &str) -> Option<(&'a str, u32)> {
    let with_product = |line: &'a str| {
        let numbers = line.strip_prefix(name)?.split(',');
        let numbers = numbers.map(|number| number.trim().parse::<u32>().ok());
        Some((line, numbers.product::<Option<u32>>()?))
    };
    ptx.lines()
        .filter_map(with_product)
        .max_by_key(|&(_, product)| product)
}

/// Runs `ptxas`. A kernel gets the registers of its greediest callee, even of one that only prints
/// an error. So if that is the library's, it runs again with a limit that the kernel itself meets.
fn spare_registers(
    ptx: &str,
    settings: &Settings,
    path: &Path,
    options: &Options,
) -> Result<Assembled> {
    let flags = &settings.flags;
    if let Some(limit) = settings.register_limit {
        return run_ptxas(ptx, &with_register_limit(flags, limit), path, options);
    }
    let first = run_ptxas(ptx, flags, path, options)?;
    let is_users_choice = ptx.contains(RESIDENT_BLOCKS) || flags.iter().any(limits_registers);
    let own = first.cubin.kernels.values().map(|kernel| kernel.registers);
    let limit = own.fold(REGISTERS_FOR_LIBRARY, u32::max);
    let limit = limit.next_multiple_of(REGISTER_GRANULE);
    // The limit would also hold for the user's functions that it reaches in other units.
    let calls_only_library =
        settings.has_only_library && !registers::calls_other_units(&first.cubin);
    match calls_only_library && !is_users_choice && first.cubin.most_registers() > limit {
        true => run_ptxas(ptx, &with_register_limit(flags, limit), path, options),
        false => Ok(first),
    }
}

fn limits_registers(flag: &OsString) -> bool {
    let flag = flag.to_string_lossy();
    flag.trim_start_matches('-').starts_with("maxrregcount")
}

/// `flags` with `limit` in place of the user's, since `ptxas` warns of two.
fn with_register_limit(flags: &[OsString], limit: u32) -> Vec<OsString> {
    let (mut kept, mut flags) = (Vec::new(), flags.iter());
    while let Some(flag) = flags.next() {
        if !limits_registers(flag) {
            kept.push(flag.clone());
        } else if flag.to_string_lossy().ends_with("maxrregcount") {
            flags.next();
        }
    }
    kept.push(format!("-maxrregcount={limit}").into());
    kept
}

/// Adds to the messages of `ptxas` the lines of `ptx` that they are about, since the file is gone.
fn quote_lines(messages: &str, source: &Path, ptx: &str) -> String {
    let mut quoted = String::new();
    for message in messages.replace(&*source.to_string_lossy(), "PTX").lines() {
        quoted += &format!("{message}\n");
        let place = message.split_once("PTX, line ");
        let number = place.and_then(|(_, rest)| rest.split(';').next()?.parse::<usize>().ok());
        if let Some(line) = number.and_then(|number| ptx.lines().nth(number.checked_sub(1)?)) {
            quoted += &format!("    {}\n", line.trim());
        }
    }
    quoted
}

fn run_ptxas(ptx: &str, flags: &[OsString], path: &Path, options: &Options) -> Result<Assembled> {
    let source = path.with_extension("ptx");
    fs::write(&source, kept_ptx::protect(ptx))?;

    let has_debug_information = ptx
        .lines()
        .any(|line| line.starts_with(".target") && line.ends_with("debug"));
    let level: &[&str] = match has_debug_information {
        true => &["-g", "--dont-merge-basicblocks", "--return-at-end"],
        false => &["-O3", "-lineinfo"],
    };
    let mut ptxas = Command::new(tool(options, "ptxas")?);
    ptxas
        .args(["-m64", "-c", "--gpu-name", &options.arch])
        .args(level)
        .args(flags);
    let messages = tool::run(ptxas.arg(&source).arg("-o").arg(path)).map_err(|mut error| {
        if let Some(Failure { messages, .. }) = error.downcast_mut() {
            *messages = quote_lines(messages, &source, ptx);
        }
        error
    })?;
    fs::remove_file(&source)?;
    Ok(Assembled {
        ptx: ptx.to_owned(),
        messages: quote_lines(&messages, &source, ptx),
        cubin: Cubin::parse(&*fs::read(path)?)?,
    })
}

pub fn link(cubins: &[PathBuf], foreign: &[PathBuf], options: &Options) -> Result<()> {
    // nvlink tells what a file is by its name.
    let folder = tempfile::tempdir()?;
    let mut nvlink = Command::new(tool(options, "nvlink")?);
    nvlink.args(["-arch", &options.arch]).args(&options.linker);
    for (index, path) in cubins.iter().chain(foreign).enumerate() {
        let is_cubin = index < cubins.len() || crate::inputs::is_cubin(&fs::read(path)?);
        let extension = path
            .extension()
            .filter(|_| !is_cubin)
            .unwrap_or("cubin".as_ref());
        let name = folder
            .path()
            .join(index.to_string())
            .with_extension(extension);
        std::os::unix::fs::symlink(std::path::absolute(path)?, &name)?;
        nvlink.arg(name);
    }
    nvlink.arg("--suppress-stack-size-warning");
    eprint!("{}", tool::run(nvlink.arg("-o").arg(&options.output))?);
    stack::provide(&options.output)
}
