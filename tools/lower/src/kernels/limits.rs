//! Refuses, with its cause, what the back end would abort on or the driver would not load.

use devicertl_llvm::{AddressSpace, Function, Module, Symbol, Variable};

use super::lowering::{PANIC_HANDLER, Places, dependents};
use crate::error::{Error, Result};
use crate::rewrite::DYNAMIC_SHARED_NAME;

/// What the CUDA driver gives to every module.
const DRIVER_FUNCTIONS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];
/// The intrinsics for which LLVM would call a C library.
const LIBRARY_INTRINSICS: [&str; 10] = [
    "sin", "cos", "tan", "exp", "exp2", "log", "log2", "log10", "pow", "powi",
];

const MAX_STATIC_SHARED_BYTES: u64 = 48 * 1024;
const MAX_CONSTANT_BYTES: u64 = 64 * 1024;
const MAX_PARAMETER_BYTES: u64 = 4096;

/// Whether other code joins the crate's later on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Others {
    AreLinked,
    AreAbsent,
}

/// Whether one of `devicertl`'s macros made `symbol`, as they do a kernel's signature.
pub(super) fn is_ours(symbol: Symbol<'_>) -> bool {
    symbol.name().starts_with("__devicertl_")
}

pub(super) fn check(module: &Module<'_>, places: Places<'_>, others: Others) -> Result<()> {
    let mut faults = Vec::from_iter(undefined(module, others).chain(misnamed(module)));
    faults.extend(unsupported(module, places));
    let mut constants = module.variables();
    constants.retain(|each| each.is_in(AddressSpace::Constant));
    let size = |each: Variable<'_>| (module.layout().size(each.content_type()), each.alignment());
    let bytes = packed(constants.into_iter().map(size));
    if bytes > MAX_CONSTANT_BYTES {
        faults.push(format!(
            "the crate has {bytes} bytes of `constant!` statics, but the most is {MAX_CONSTANT_BYTES}"
        ));
    }
    let shared = module
        .variables()
        .into_iter()
        .filter(|each| each.is_in(AddressSpace::Shared));
    let shared = Vec::from_iter(shared.map(|variable| (variable, dependents([variable.value()]))));
    for kernel in module
        .functions()
        .into_iter()
        .filter(|each| each.is_kernel())
    {
        let name = kernel.name();
        let used = shared
            .iter()
            .filter(|(_, users)| users.contains(&kernel.value()));
        let bytes = packed(used.map(|&(each, _)| size(each)));
        if bytes > MAX_STATIC_SHARED_BYTES {
            faults.push(format!(
                "`{name}` has {bytes} bytes of `shared!` statics, tiles and collectives' scratch, but the most is \
                 {MAX_STATIC_SHARED_BYTES}; use `shared::dynamic` for more"
            ));
        }
        let bytes = parameter_bytes(module, kernel);
        if bytes > MAX_PARAMETER_BYTES {
            faults.push(format!(
                "`{name}` has {bytes} bytes of parameters, but the most is {MAX_PARAMETER_BYTES}; pass the large ones by reference"
            ));
        }
    }
    Error::unless_empty("a GPU cannot run these kernels", &faults)
}

fn undefined<'m>(module: &'m Module<'_>, others: Others) -> impl Iterator<Item = String> + 'm {
    let undefined = module
        .symbols()
        .filter(|symbol| !symbol.is_defined() && !symbol.is_intrinsic());
    undefined
        .map(|symbol| symbol.name())
        .filter(|name| name != DYNAMIC_SHARED_NAME && !DRIVER_FUNCTIONS.contains(&name.as_str()))
        .filter(move |name| others == Others::AreAbsent || name.ends_with(PANIC_HANDLER))
        .map(|name| match name.ends_with(PANIC_HANDLER) {
            true => {
                "a kernel can panic, but no handler is defined; add `devicertl::panic_handler!();`"
                    .into()
            }
            false => format!("`{name}` is undefined, and the CUDA driver does not supply it"),
        })
}

fn misnamed<'m>(module: &'m Module<'_>) -> impl Iterator<Item = String> + 'm {
    let exported = module
        .symbols()
        .filter(|symbol| symbol.is_defined() && !symbol.is_local() && !symbol.is_intrinsic());
    // A signature is named after its kernel.
    let exported = exported.filter(|&symbol| !is_ours(symbol));
    exported.map(|symbol| symbol.name()).filter_map(|name| {
        let is_spelt_right = name
            .chars()
            .all(|each| each.is_ascii_alphanumeric() || each == '_');
        if !is_spelt_right {
            Some(format!(
                "`{name}` is no name in PTX, which has only ASCII letters, digits and `_`"
            ))
        } else {
            let is_taken = DRIVER_FUNCTIONS.contains(&name.as_str());
            is_taken.then(|| format!("`{name}` is the name of a function of the CUDA driver"))
        }
    })
}

fn unsupported(module: &Module<'_>, places: Places<'_>) -> Vec<String> {
    let instructions = module
        .functions()
        .into_iter()
        .flat_map(Function::instructions);
    let mut faults = Vec::from_iter(instructions.filter_map(|instruction| {
        let callee = instruction
            .as_call()
            .map(|call| call.target_name())
            .unwrap_or_default();
        let intrinsic = callee
            .strip_prefix("llvm.")
            .and_then(|rest| rest.split('.').next());
        let cause = match intrinsic.filter(|name| LIBRARY_INTRINSICS.contains(name)) {
            Some(name) => format!(
                "there is no instruction for the intrinsic `{name}`; use `devicertl::math::Float`"
            ),
            None if instruction
                .operands()
                .chain([*instruction])
                .any(|each| each.ty().is_long_double()) =>
            {
                "there is no `f128`".into()
            }
            None => return None,
        };
        Some(format!("{}: {cause}", places.of(instruction)))
    }));
    faults.dedup();
    faults
}

fn parameter_bytes(module: &Module<'_>, kernel: Function<'_>) -> u64 {
    let layout = module.layout();
    packed(
        kernel
            .parameters()
            .into_iter()
            .enumerate()
            .map(|(index, parameter)| {
                let (ty, alignment) = kernel.by_value(index).unwrap_or((parameter.ty(), None));
                (layout.size(ty), alignment.unwrap_or(layout.alignment(ty)))
            }),
    )
}

/// The end of things with these sizes and alignments, placed one after another.
fn packed(things: impl Iterator<Item = (u64, u32)>) -> u64 {
    things.fold(0, |end, (size, alignment)| {
        end.next_multiple_of(alignment.max(1).into()) + size
    })
}
