//! From units to the device image.

mod amd;
mod amd_stack;
mod cache;
pub mod kept_ptx;
mod nvidia;
mod registers;
mod stack;
mod tool;
mod undefined;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Context, Linkage, Module};
use devicertl_lower::ptx::for_ptxas;
use devicertl_toolkit::cubin::Cubin;
use devicertl_toolkit::map_in_parallel;

use crate::inputs::Inputs;
use crate::ir::naming::describe;
use crate::ir::runtime::Runtime;
use crate::ir::workspace::Unit;
use crate::options::Options;
use crate::{fault, pipeline};
use cache::{CODE, Cache, MESSAGES, NOTES, PRINTED, STATE, TEXT};

/// What becomes of a unit.
#[derive(Clone, Copy, PartialEq)]
enum Product {
    /// NVIDIA's machine code, which `nvlink` joins.
    Cubin,
    /// Optimized IR. AMD's back end lays out shared memory for the whole program, and so does the JIT.
    Bitcode,
}

impl Product {
    fn of(options: &Options) -> Self {
        match options.makes_cubin() {
            true => Self::Cubin,
            false => Self::Bitcode,
        }
    }
}

/// A unit, and the cache entry with its files.
type Compiled<'a> = (&'a Unit, PathBuf);

pub fn image(units: &[Unit], runtime: &[u8], inputs: &Inputs, options: &Options) -> Result<()> {
    let cache = Cache::open(runtime, inputs, options)?;
    let entry_of = |unit: &Unit, register_limit| {
        fault::working_on(&title(unit), || {
            cache.entry(unit, register_limit, |folder| {
                compile(unit, runtime, inputs, options, register_limit, folder)
            })
        })
    };
    let mut compiled = Vec::new();
    let mut state = BTreeSet::new();
    let entries = map_in_parallel(units, None, |unit| entry_of(unit, None));
    for (unit, entry) in units.iter().zip(entries) {
        let entry = entry?;
        let variables = fs::read_to_string(entry.join(STATE))?;
        state.extend(variables.lines().map(str::to_owned));
        compiled.push((unit, entry));
    }
    let state = Unit::defining(state);
    if !state.exports.is_empty() {
        compiled.push((&state, entry_of(&state, None)?));
    }
    let mut linked = link(&compiled, runtime, inputs, options);
    // Only `nvlink` knows which functions a pointer can lead to, so none is slowed unless it objects.
    if linked.is_err()
        && Product::of(options) == Product::Cubin
        && limit_registers(&mut compiled, inputs, entry_of)?
    {
        linked = link(&compiled, runtime, inputs, options);
    }
    for (unit, entry) in &compiled[..units.len()] {
        publish(unit, entry, options)?;
    }
    linked
}

fn link(compiled: &[Compiled], runtime: &[u8], inputs: &Inputs, options: &Options) -> Result<()> {
    let code = Vec::from_iter(compiled.iter().map(|(_, entry)| entry.join(CODE)));
    match Product::of(options) {
        Product::Cubin => nvidia::link(&code, &inputs.foreign.files, options),
        Product::Bitcode => link_bitcode(&code, runtime, inputs, options),
    }
}

/// Compiles those units again whose functions need too many [registers]. True if there were any.
fn limit_registers(
    compiled: &mut [Compiled],
    inputs: &Inputs,
    entry_of: impl Fn(&Unit, Option<u32>) -> Result<PathBuf>,
) -> Result<bool> {
    let read = |path: &Path| anyhow::Ok(Cubin::parse(&*fs::read(path)?)?);
    let own = compiled.iter().map(|(_, entry)| read(&entry.join(CODE)));
    let own = own.collect::<Result<Vec<_>>>()?;
    let foreign = inputs.foreign.files.iter();
    let foreign = Vec::from_iter(foreign.filter_map(|path| read(path).ok()));
    let Some(limit) = registers::limit_of_program(own.iter().chain(&foreign)) else {
        return Ok(false);
    };
    let mut is_changed = false;
    for ((unit, entry), cubin) in compiled.iter_mut().zip(&own) {
        if registers::exceeds(unit, cubin, limit) {
            (*entry, is_changed) = (entry_of(unit, Some(limit))?, true);
        }
    }
    Ok(is_changed)
}

fn title(unit: &Unit) -> String {
    let kernel = unit.kernel_name();
    kernel.map_or("the device code outside target regions".into(), describe)
}

fn compile(
    unit: &Unit,
    runtime: &[u8],
    inputs: &Inputs,
    options: &Options,
    register_limit: Option<u32>,
    folder: &Path,
) -> Result<()> {
    let context = Context::new();
    let runtime = Runtime::new(&context, runtime)?;
    let pipeline::Compiled {
        module,
        mut notes,
        printed,
    } = pipeline::compile(unit, &runtime, options)?;
    fs::write(folder.join(PRINTED), printed)?;
    if !inputs.foreign.is_opaque {
        undefined::check(&module, unit, &inputs.refusals)?;
    }
    fs::write(
        folder.join(STATE),
        give_up_state(&module, unit, &runtime).join("\n"),
    )?;
    notes.extend(register_limit.map(|limit| {
        format!("at most {limit} registers, since a kernel with that limit may call its functions")
    }));
    fs::write(folder.join(NOTES), notes.join("\n"))?;
    match Product::of(options) {
        Product::Cubin => {
            let settings = nvidia::Settings::of(&module, register_limit, options);
            let ptx = for_ptxas(&module.into_assembly(&options.machine()?)?);
            let assembled = nvidia::assemble(&ptx, &settings, &folder.join(CODE), options)?;
            fs::write(folder.join(MESSAGES), assembled.messages)?;
            Ok(fs::write(folder.join(TEXT), assembled.ptx)?)
        }
        Product::Bitcode => {
            fs::write(folder.join(TEXT), module.to_string())?;
            Ok(fs::write(folder.join(CODE), module.to_bitcode())?)
        }
    }
}

/// Declares the runtime's variables in device memory, and gives their names. `nvlink` would keep
/// room for each unit's definition, and some are large.
fn give_up_state(module: &Module<'_>, unit: &Unit, runtime: &Runtime<'_>) -> Vec<String> {
    let mut variables = module.variables();
    variables.retain(|each| {
        each.has_linkage(Linkage::LinkOnce)
            && !each.is_in(AddressSpace::Shared)
            && runtime.defines(&each.name())
            && !unit.exports.contains(&each.name())
    });
    variables
        .iter()
        .for_each(|variable| variable.make_declaration());
    variables.iter().map(|variable| variable.name()).collect()
}

/// Prints what `ptxas` said of the unit. Prints its notes and keeps its text, if the options ask for that.
fn publish(unit: &Unit, entry: &Path, options: &Options) -> Result<()> {
    let product = Product::of(options);
    eprint!("{}", fs::read_to_string(entry.join(PRINTED))?);
    if product == Product::Cubin {
        eprint!("{}", fs::read_to_string(entry.join(MESSAGES))?);
    }
    if options.explains {
        for note in fs::read_to_string(entry.join(NOTES))?.lines() {
            eprintln!("devicertl: {} ({}): {note}", title(unit), options.arch);
        }
    }
    if let Some(folder) = &options.keep_folder {
        // File names have at most 255 bytes, and C++ makes longer ones.
        let name = match unit.kernel_name().unwrap_or("common") {
            name if name.len() > 200 => format!(
                "{}_{}",
                &name[..name.floor_char_boundary(180)],
                devicertl_toolkit::cache::key(name)
            ),
            name => name.to_owned(),
        };
        let extension = if product == Product::Cubin {
            "ptx"
        } else {
            "ll"
        };
        fs::create_dir_all(folder)?;
        fs::copy(
            entry.join(TEXT),
            folder.join(format!("{name}.{}.{extension}", options.arch)),
        )?;
    }
    Ok(())
}

fn link_bitcode(
    units: &[PathBuf],
    runtime: &[u8],
    inputs: &Inputs,
    options: &Options,
) -> Result<()> {
    let context = Context::new();
    let modules = units.iter().map(|path| Ok(context.parse(fs::read(path)?)?));
    let whole = crate::inputs::join(&context, modules.collect::<Result<_>>()?)?.to_bitcode();
    if options.is_jit {
        anyhow::ensure!(
            inputs.foreign.files.is_empty(),
            "an image for the JIT cannot hold machine code. Compile every object with `devicertl cc`."
        );
        return Ok(fs::write(&options.output, whole)?);
    }
    amd::link(&whole, runtime, inputs, options)
}
