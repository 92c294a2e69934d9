//! Leaves the effects of a kernel's serial code to the main thread, and gives the team the locals that it shares.
//!
//! ```text
//! %tile = alloca [64 x i32]          @local = addrspace(3) global [256 x i8]
//! store 1, %tile               =>    if (thread == 0) store 1, @local     ; a guarded region
//! call @region(%tile)                barrier
//!                                    call @region(@local)
//! ```
//!
//! Legal since the main thread still runs all of the code, in order. The others repeat only what has no
//! effect on shared memory and gives each the same result, and a barrier parts every two accesses that
//! may conflict. A local that they do not keep alike goes to shared memory, or if that is full to the heap.

mod rewriter;

use anyhow::Result;
use devicertl_llvm::{AddressSpace, Function, Module};

use crate::analysis::effects::Analysis;
use crate::analysis::points_to::{ELSEWHERE, Objects, PointsTo};
use crate::analysis::slice::Slice;
use crate::ir::calls::RegionCall;
use crate::ir::kernel::Field;
use crate::ir::local::{ATOMIC_WORD_BYTES, Local, Storage};
use crate::ir::workspace::{Kind, Plan, Workspace};
use rewriter::Rewriter;

/// The most shared memory that a team's locals and the program's own shared variables take
/// together. A kernel can have 48 KiB, and the rest is for the runtime's reductions.
const SHARED_BUDGET: u64 = 46 << 10;
/// What the runtime may need besides, in code that the unit does not show.
const UNSEEN_SHARED_BYTES: u64 = 40 << 10;
/// A table above this size is kept once for the team, not in each thread.
const MOST_REPLICATED_BYTES: u64 = 64;

pub fn run(workspace: &mut Workspace<'_, '_>, plan: Plan) -> Result<()> {
    let notes = match plan.kind {
        Kind::Bare => vec!["bare: all threads run all of it".into()],
        Kind::ThreadTeams => {
            vec!["each thread is a team, since it opens no region and cannot tell".into()]
        }
        Kind::Generic | Kind::Spmd => guard(workspace, plan)?,
    };
    workspace.notes.extend(notes);
    Ok(())
}

/// Gives the notes on what it has done.
fn guard(workspace: &Workspace<'_, '_>, plan: Plan) -> Result<Vec<String>> {
    let kernel = workspace.planned_kernel();
    drop_hints(workspace, kernel);
    let mut on_heap = Vec::new();
    let (slice, shared) = loop {
        let points_to = PointsTo::of_unit(workspace);
        let analysis = Analysis::of(&workspace.definitions(), kernel, &points_to);
        let slice = Slice::of(kernel, &analysis, &bulky(workspace, &points_to));
        let mut shared = points_to.locals_among(workspace, &slice.shared);
        shared.retain(|local| local.function == kernel);
        let broadcasts = slice
            .broadcast
            .iter()
            .map(|it| workspace.layout().size(it.ty()));
        let left_out = over_budget(workspace, shared.clone(), broadcasts.sum(), plan);
        if left_out.is_empty() {
            break (slice, shared);
        }
        Local::allocate_all(workspace, &left_out, Storage::Heap)?;
        on_heap.extend(left_out.iter().filter_map(|local| local.bytes));
    };
    let regions = RegionCall::all_in(kernel).len();
    let costs = Rewriter::new(workspace, kernel, slice, plan.kind == Kind::Spmd).run();
    let in_shared = Vec::from_iter(shared.iter().filter_map(|local| local.bytes));
    (shared.into_iter()).try_for_each(|local| local.put_in_shared(workspace))?;

    let is_one_thread = plan.kind == Kind::Generic && regions == 0 && plan.hides_block_size;
    if let Some(environment) = workspace.environment().filter(|_| is_one_thread) {
        environment.set(Field::MaxThreads, 1);
    }
    let mut notes = vec![match is_one_thread {
        true => "one thread for each team, since it opens no region".to_owned(),
        false => format!(
            "all threads follow the serial code: {regions} regions, {} guarded regions, \
             {} values broadcast, {} barriers",
            costs.guards, costs.broadcasts, costs.barriers
        ),
    }];
    notes.extend((!in_shared.is_empty()).then(|| {
        format!("locals of {in_shared:?} bytes in shared memory, since the team shares them")
    }));
    notes.extend(
        (!on_heap.is_empty()).then(|| {
            format!("locals of {on_heap:?} bytes on the heap, since shared memory is full")
        }),
    );
    Ok(notes)
}

/// Threads that skip code would assume what is false, or miss the start of a local's life. A large local
/// keeps the marks of its life, so that it can share its place on the stack.
fn drop_hints<'m>(module: &'m Module<'_>, kernel: Function<'m>) {
    for call in Vec::from_iter(kernel.calls()) {
        let marked = call
            .is_lifetime_marker()
            .then(|| call.arguments().pop())
            .flatten();
        let bytes = marked.map(|it| Local::of(module, it, kernel).and_then(|local| local.bytes));
        if call.is_intrinsic("llvm.assume")
            || bytes.is_some_and(|it| it <= Some(MOST_REPLICATED_BYTES))
        {
            call.erase();
        }
    }
    kernel.forget_noalias();
}

/// The locals that are tables, which would stay in each thread's memory and not in its registers.
fn bulky<'m>(module: &'m Module<'_>, points_to: &PointsTo<'m>) -> Objects {
    let mut indexed = points_to.indexed();
    indexed.remove(&ELSEWHERE);
    let locals = points_to.locals_among(module, &indexed).into_iter();
    let large = locals.filter(|local| local.bytes > Some(MOST_REPLICATED_BYTES));
    large
        .flat_map(|local| points_to.objects(local.value))
        .collect()
}

/// Those of a team's `locals` for which shared memory has no room, beside `taken` bytes and the module's
/// variables. The smallest get it first, and one without a fixed size never does.
fn over_budget<'m>(
    module: &Module<'_>,
    mut locals: Vec<Local<'m>>,
    taken: u64,
    plan: Plan,
) -> Vec<Local<'m>> {
    let variables = module.variables().into_iter();
    let shared = variables.filter(|each| each.is_in(AddressSpace::Shared));
    let known: u64 = shared
        .map(|it| module.layout().size(it.content_type()))
        .sum();
    let mut used = taken + known.max(UNSEEN_SHARED_BYTES * u64::from(plan.has_unseen_calls));
    locals.sort_by_key(|local| local.bytes);
    locals.retain(|local| {
        let alignment = local.alignment.max(ATOMIC_WORD_BYTES);
        used = used.next_multiple_of(alignment.into()) + local.bytes.unwrap_or(0);
        used > SHARED_BUDGET || local.bytes.is_none()
    });
    locals
}
