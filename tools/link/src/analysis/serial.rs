//! Whether all of a team's threads can follow a kernel's serial code.
//!
//! They can if the step sees every region that the code opens, and can inline the way to each. The
//! module must have the runtime linked in, but for the entry points that the step replaces.

use std::collections::hash_map::Entry;

use devicertl_llvm::{Call, Function, Module};
use rustc_hash::FxHashMap;

use super::calls::{self, Functions};
use crate::ir::callees::Behaviour;
use crate::ir::calls::Fork;
use crate::ir::kernel::KernelInfo;
use crate::ir::local::Local;
use crate::ir::marks::Origin;
use crate::ir::names::{CONTROL_VARIABLES, clang, entry};
use crate::ir::naming::describe;

/// Inlining may make the serial code, or its stack frame, this many times what it is without.
const MOST_GROWTH: u64 = 8;
/// Up to these it may grow in any case.
const FREE_INSTRUCTIONS: u64 = 2000;
const FREE_FRAME_BYTES: u64 = 64 << 10;

/// The program's functions that the serial code runs.
fn own_functions(kernel: Function<'_>) -> Functions<'_> {
    let mut own = calls::with_callees(kernel);
    own.retain(|&each| each.is_defined() && !Origin::Runtime.wrote(each));
    own
}

/// Those of them that lead to a region or to a reduction over the teams.
pub fn on_the_way<'m>(module: &'m Module<'_>, kernel: Function<'m>) -> Functions<'m> {
    let goals = [clang::PARALLEL, entry::REDUCE_LEAGUE].map(|name| module.function(name));
    &calls::with_callers(goals.into_iter().flatten()) & &own_functions(kernel)
}

/// Why a main thread must run it while workers wait, if one must.
pub fn obstacle<'m>(
    module: &'m Module<'_>,
    kernel: Function<'m>,
    info: &KernelInfo,
) -> Option<String> {
    let own = own_functions(kernel);
    let own_calls = || {
        let functions = module.definitions().into_iter();
        (functions.filter(|each| own.contains(each))).flat_map(Function::calls)
    };
    let controls = module.variable(CONTROL_VARIABLES);
    let setters = calls::with_users(controls.map(|variable| variable.value()));
    let mut callees = own_calls().filter_map(Call::target);
    let setter = callees.find(|&it| Origin::Runtime.wrote(it) && setters.contains(&it));
    let forks = Fork::all(module);

    if let Err(obstacle) = check_growth(module, kernel, &on_the_way(module, kernel)) {
        Some(obstacle)
    } else if let Some(setter) = setter.filter(|_| !forks.is_empty()) {
        let name = setter.name();
        Some(format!(
            "its serial code starts a task or sets a control variable ({name})"
        ))
    } else if info.unseen_code_may_direct_team
        && own_calls().any(|call| Behaviour::of(call) == Behaviour::Unseen)
        || forks.iter().any(|fork| fork.body().is_none())
    {
        Some("its serial code makes a call that may open a region out of sight".into())
    } else {
        None
    }
}

/// Fails with the reason if `functions` cannot all be inlined into `kernel`, or would grow it too much.
fn check_growth<'m>(
    module: &'m Module<'_>,
    kernel: Function<'m>,
    functions: &Functions<'m>,
) -> Result<(), String> {
    let callees = |function: Function<'m>| {
        let callees = function.calls().filter_map(Call::target);
        Vec::from_iter(callees.filter(|callee| functions.contains(callee)))
    };
    // The instructions and the bytes of the frame. A function whose callees are being measured has none.
    let mut inlined: FxHashMap<Function<'m>, Option<[u64; 2]>> = FxHashMap::default();
    let (mut apart, mut pending) = ([0u64; 2], vec![(kernel, false)]);
    while let Some((function, has_callees)) = pending.pop() {
        if has_callees {
            let locals = Local::all_in(module, function).into_iter();
            let own = [
                function.instructions().count() as u64,
                locals.filter_map(|local| local.bytes).sum(),
            ];
            let add =
                |sum: [u64; 2], more: [u64; 2]| [0, 1].map(|it| sum[it].saturating_add(more[it]));
            let sizes = callees(function).into_iter().filter_map(|it| inlined[&it]);
            let total = sizes.fold(own, add);
            apart = add(apart, own);
            inlined.insert(function, Some(total));
        } else if inlined.get(&function) == Some(&None) {
            let name = describe(&function.name());
            return Err(format!("{name} opens a region and calls itself"));
        } else if let Entry::Vacant(entry) = inlined.entry(function) {
            entry.insert(None);
            pending.push((function, true));
            pending.extend(callees(function).into_iter().map(|it| (it, false)));
        }
    }
    let [instructions, frame] = inlined[&kernel].unwrap_or_default();
    let fits = instructions <= FREE_INSTRUCTIONS.max(apart[0] * MOST_GROWTH)
        && frame <= FREE_FRAME_BYTES.max(apart[1] * MOST_GROWTH);
    match fits {
        true => Ok(()),
        false => Err("inlining the way to its regions would make it too large".into()),
    }
}
