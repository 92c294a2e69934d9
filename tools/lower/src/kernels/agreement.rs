//! Reads the claims that `src/gpu/agreement.rs` leaves in a kernel as calls, and removes them.
//!
//! A kernel that makes a `Team` without `unsafe` must provably keep its threads together, and a block
//! size that it always assumes becomes its launch bound.

use std::iter;

use devicertl_llvm::{
    Attribute, Call, Function, Linkage, Machine, Module, Unrolling, Value, closure,
};
use rustc_hash::FxHashSet;

use super::divergence::{Among, Divergence};
use super::flow::Flow;
use super::loads;
use super::lowering::{Places, dependents};
use crate::error::{Error, Result};
use crate::rewrite;

const DEMAND: &str = "devicertl_demand_proof";
const WARP_ARRIVES: &str = "devicertl_warp_arrives";
const BLOCK_ARRIVES: &str = "devicertl_block_arrives";
const GRID_ARRIVES: &str = "devicertl_grid_arrives";
const BLOCK_SIZE: &str = "devicertl_block_size";
const RESIDENT_BLOCKS: &str = "devicertl_resident_blocks";
/// Gives back its argument.
pub(super) const SAME_IN_WARP: &str = "devicertl_same_in_warp";
const MARKERS: [&str; 5] = [
    DEMAND,
    WARP_ARRIVES,
    BLOCK_ARRIVES,
    GRID_ARRIVES,
    BLOCK_SIZE,
];

pub(super) fn settle(module: &Module<'_>, places: Places<'_>) -> Result<()> {
    bound_registers(module);
    let (flat, demanding) = flattened(module)?;
    let mut faults = Vec::new();
    for function in flat
        .functions()
        .into_iter()
        .filter(|each| each.is_defined() && !each.is_local())
    {
        let flow = Flow::of(function, |block| {
            block.instructions().any(|each| marker(*each).is_some())
        });
        let size = block_size(function, &flow);
        if demanding.contains(&function.name()) {
            let width = size.map(|[x, ..]| x);
            faults.extend(unproven(&flat, function, &flow, width, places));
        }
        let original = module
            .function(&function.name())
            .filter(|each| each.is_kernel());
        if let Some((kernel, [x, y, z])) = original.zip(size) {
            kernel.add(Attribute::Text("nvvm.reqntid", &format!("{x},{y},{z}")));
        }
    }
    faults.dedup();
    Error::unless_empty(
        "not all threads provably reach each collective. Move it out of the branch, or take over \
         the promise with `unsafe { Team::new() }` or `Grid::new`",
        &faults,
    )?;
    for marker in markers(module, &MARKERS) {
        marker
            .call_sites()
            .into_iter()
            .for_each(|call| call.erase());
    }
    for call in markers(module, &[SAME_IN_WARP])
        .into_iter()
        .flat_map(Function::call_sites)
    {
        call.replace_with(call.operand(0));
    }
    Ok(())
}

/// Gives each kernel the most resident blocks that any of its code asks for.
fn bound_registers(module: &Module<'_>) {
    let marker = module.function(RESIDENT_BLOCKS);
    let mut calls = Vec::from_iter(marker.into_iter().flat_map(Function::call_sites));
    calls.sort_by_key(|call| call.operand(0).as_integer());
    for call in calls {
        let blocks = call.operand(0).as_integer().expect("it is a constant");
        let callers = dependents([call.function().value()]).into_iter();
        for kernel in callers
            .filter_map(Value::as_function)
            .filter(|it| it.is_kernel())
        {
            kernel.add(Attribute::Text("nvvm.minctasm", &blocks.to_string()));
        }
        call.erase();
    }
}

fn markers<'m>(module: &'m Module<'_>, names: &[&str]) -> Vec<Function<'m>> {
    names
        .iter()
        .filter_map(|name| module.function(name))
        .collect()
}

/// The symbols whose code leads to one of the markers with these `names`.
fn leading_to<'m>(module: &'m Module<'_>, names: &[&str]) -> FxHashSet<Value<'m>> {
    dependents(markers(module, names).into_iter().map(|each| each.value()))
}

fn marker(value: Value<'_>) -> Option<(&'static str, Call<'_>)> {
    let call = value.as_call()?;
    let name = call.target_name();
    Some((MARKERS.into_iter().find(|&marker| marker == name)?, call))
}

/// A copy with just the kernels to examine, each with its claims inlined and its variables in
/// registers, and the names of those that demand a proof.
fn flattened<'c>(module: &Module<'c>) -> Result<(Module<'c>, FxHashSet<String>)> {
    let mut flat = module.clone();
    loads::forget_own_fences(&flat);
    let demanding = leading_to(&flat, &[DEMAND])
        .into_iter()
        .map(Value::name)
        .collect();
    let (examined, claiming) = (
        leading_to(&flat, &[DEMAND, BLOCK_SIZE]),
        leading_to(&flat, &[&MARKERS[..], &[SAME_IN_WARP]].concat()),
    );
    for function in flat
        .functions()
        .into_iter()
        .filter(|each| each.is_defined())
    {
        if !examined.contains(&function.value()) {
            function.set_linkage(Linkage::Internal);
        }
    }
    // A closure that stayed a call would hide the variables that it captures.
    rewrite::force_inlining(&flat, |each| {
        each.is_defined() && (claiming.contains(&each.value()) || each.has("inlinehint"))
    });
    for marker in markers(&flat, &MARKERS) {
        // Equal calls in the two arms of a branch are two barriers.
        marker.add(Attribute::Flag("nomerge"));
    }
    // Higher levels copy computations into branches, which hides that their results are equal.
    flat.run(
        "globaldce,thinlto-pre-link<O1>",
        &Machine::none(),
        Unrolling::On,
    )?;
    Ok((flat, demanding))
}

fn unproven<'m>(
    module: &'m Module<'_>,
    kernel: Function<'m>,
    flow: &Flow<'m>,
    block_width: Option<i64>,
    places: Places<'_>,
) -> Vec<String> {
    let name = kernel.name();
    if !kernel.is_kernel() {
        return vec![format!(
            "`{name}` is no kernel, so it is not known which threads call it"
        )];
    }
    let claiming = leading_to(module, &[DEMAND, WARP_ARRIVES, BLOCK_ARRIVES, GRID_ARRIVES]);
    let [in_warp, in_block, in_grid] = [Among::Warp, Among::Block, Among::Grid]
        .map(|among| Divergence::of(kernel, flow, among, block_width));
    let fault = |instruction: devicertl_llvm::Instruction<'m>| {
        let at = || format!("{}: in `{name}`", places.of(instruction));
        let (threads, divergence, call) = match marker(*instruction) {
            Some((WARP_ARRIVES, call)) => ("threads of a warp", &in_warp, call),
            Some((BLOCK_ARRIVES, call)) => ("threads of a block", &in_block, call),
            Some((GRID_ARRIVES, call)) => ("threads of the launch", &in_grid, call),
            Some(_) => return None,
            None => {
                let parts =
                    |value: Value<'m>| match value.is_constant() && value.as_symbol().is_none() {
                        true => value.operands().collect(),
                        false => Vec::new(),
                    };
                let is_hidden = !closure(instruction.operands(), parts).is_disjoint(&claiming);
                return is_hidden.then(|| {
                    format!(
                        "{}, a collective is behind recursion or a function pointer",
                        at()
                    )
                });
            }
        };
        match divergence.parting_before(instruction.block()) {
            Some(branch) => Some(format!(
                "{}, the {threads} may part at {}",
                at(),
                places.of(branch)
            )),
            None => divergence.varies(call.arguments()[0]).then(|| {
                format!(
                    "{}, the {threads} may name different sources, outputs or tiles",
                    at()
                )
            }),
        }
    };
    kernel.instructions().filter_map(fault).collect()
}

/// The size that `kernel` assumes on all its paths.
fn block_size<'m>(kernel: Function<'m>, flow: &Flow<'m>) -> Option<[i64; 3]> {
    let always_run = iter::successors(Some(kernel.entry()), |&block| flow.join(block));
    let claims = always_run
        .flat_map(|block| block.instructions())
        .filter_map(|each| marker(*each));
    claims
        .filter(|(name, _)| *name == BLOCK_SIZE)
        .find_map(|(_, call)| {
            let side = |axis| call.operand(axis).as_integer();
            Some([side(0)?, side(1)?, side(2)?])
        })
}
