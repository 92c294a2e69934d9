//! Decides whether threads that read one address at one point of a kernel see one value.
//!
//! They do unless a write comes between two of the reads, and in a kernel without races something
//! must then order all three. A block's barriers cannot, because all reads are between the same two.
//! A lock can: one thread releases after its read, and the other acquires before its own, both
//! between those two barriers. So a load with an acquire or release on each side, and no barrier
//! on the way to either, gives one value only if no other thread can have written its memory, or a
//! collective of ours answers for that.

use devicertl_llvm::{
    AddressSpace, Block, Call, Callee, Function, Instruction, Module, Opcode, Value, Variable,
    closure,
};
use rustc_hash::FxHashSet;

use super::divergence::Among;
use super::lowering::{mentions, rust_path};

const OWN_FENCE: &str = "devicertl.own_fence";

/// The assembly in `src/gpu/nvptx` that orders no memory starts with one of these.
const UNORDERED_ASSEMBLY: [&str; 7] = [
    ".pragma",
    "atom.relaxed.",
    "ld.relaxed.",
    "st.relaxed.",
    "mov.",
    "mma.",
    "cp.async.",
];

/// What is known about the memory that one kernel reads.
pub(super) struct Loads<'m> {
    /// The kernel's instructions that may run under a lock.
    maybe_locked: FxHashSet<Instruction<'m>>,
}

impl<'m> Loads<'m> {
    pub fn of(kernel: Function<'m>, among: Among) -> Self {
        let orders = |function| {
            let reached = closure([function], mentions).into_iter();
            reached
                .flat_map(Function::instructions)
                .any(orders_some_threads)
        };
        let maybe_locked = match among {
            _ if !orders(kernel) => FxHashSet::default(),
            // Other blocks pass their barriers at other times.
            Among::Grid => kernel.instructions().collect(),
            Among::Warp | Among::Block => {
                let mut ordering = Vec::from_iter(kernel.instructions());
                ordering.retain(|&each| match each.as_call().map(Call::callee) {
                    Some(Callee::Pointer) => true,
                    Some(Callee::Function(callee)) if callee.is_defined() => orders(callee),
                    _ => orders_some_threads(each),
                });
                let [after, before] = [successors, predecessors].map(|step| {
                    closure(ordering.clone(), |each| match is_block_barrier(each) {
                        true => Vec::new(),
                        false => step(each),
                    })
                });
                &after & &before
            }
        };
        Self { maybe_locked }
    }

    /// Whether `instruction`, which the kernel's `site` is or calls, reads what may change between
    /// two threads' reads, or lets a callee read it.
    pub fn may_differ(&self, instruction: Instruction<'m>, site: Instruction<'m>) -> bool {
        let addresses = match instruction.as_call() {
            _ if !self.maybe_locked.contains(&site) => return false,
            Some(call) => call.arguments(),
            None if instruction.opcode() == Opcode::LLVMLoad => vec![instruction.operand(0)],
            None => return false,
        };
        let is_pointer = |value: &Value<'_>| value.ty().address_space().is_some();
        let function = instruction.function();
        !closure(addresses.into_iter().filter(is_pointer), derived_from)
            .into_iter()
            .filter(|&address| derived_from(address).is_empty())
            .all(|origin| is_settled(origin, function))
    }
}

fn successors(instruction: Instruction<'_>) -> Vec<Instruction<'_>> {
    match instruction.next() {
        Some(next) => vec![next],
        None => (instruction.block().successors().into_iter())
            .filter_map(|block| block.instructions().next())
            .collect(),
    }
}

fn predecessors(instruction: Instruction<'_>) -> Vec<Instruction<'_>> {
    match instruction.previous() {
        Some(previous) => vec![previous],
        None => (instruction.block().predecessors().into_iter())
            .map(Block::terminator)
            .collect(),
    }
}

fn is_block_barrier(instruction: Instruction<'_>) -> bool {
    let callee = instruction.as_call().map(Call::target_name);
    callee.is_some_and(|name| name.starts_with("llvm.nvvm.barrier.cta.") && name.ends_with(".all"))
}

/// Marks the fences of a reduction over the grid, before anything is inlined. They order a block's
/// end before the last block's, and so nothing between two reads at one point.
pub(super) fn tag_own_fences(module: &Module<'_>) {
    let path = |function: Function<'_>| rust_path(&function.name()).unwrap_or_default();
    let mut fences = module.definitions();
    fences.retain(|&each| path(each).ends_with(" as devicertl::gpu::Gpu>::fence"));
    for call in fences.into_iter().flat_map(Function::call_sites) {
        let caller = path(call.function());
        if (caller.trim_start_matches('<')).starts_with("devicertl::collective::grid::") {
            call.add_tag(OWN_FENCE);
        }
    }
}

/// Removes those fences from a module that is only analysed.
pub(super) fn forget_own_fences(module: &Module<'_>) {
    let calls = module.definitions().into_iter().flat_map(Function::calls);
    let fences = Vec::from_iter(calls.filter(|call| call.has_tag(OWN_FENCE)));
    fences.into_iter().for_each(|call| call.erase());
}

fn orders_some_threads(instruction: Instruction<'_>) -> bool {
    instruction.is_atomic() && !instruction.is_relaxed()
        || instruction.as_call().is_some_and(is_synchronizing)
}

fn is_synchronizing(call: Call<'_>) -> bool {
    match call.callee() {
        Callee::Assembly { is_pure: false } => {
            let text = call.assembly().unwrap_or_default();
            let is_known = UNORDERED_ASSEMBLY.iter().any(|it| text.starts_with(it));
            !is_known || text.matches(';').count() > 1
        }
        Callee::Function(callee) => callee
            .name()
            .strip_prefix("llvm.nvvm.")
            .is_some_and(|name| {
                let is_for_all = name.ends_with(".all") || name == "bar.warp.sync";
                name.contains("fence") || name.contains("bar") && !is_for_all
            }),
        _ => false,
    }
}

/// The pointers that `address` is computed from.
fn derived_from(address: Value<'_>) -> Vec<Value<'_>> {
    match address.operation() {
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast | Opcode::LLVMFreeze) => {
            vec![address.operand(0)]
        }
        Some(Opcode::LLVMPHI) => address.operands().collect(),
        Some(Opcode::LLVMSelect) => address.operands().skip(1).collect(),
        _ => Vec::new(),
    }
}

/// Whether no other thread can write the object at `origin` while `function` reads it.
fn is_settled(origin: Value<'_>, function: Function<'_>) -> bool {
    if let Some(index) = function.parameters().iter().position(|&it| it == origin) {
        let has = |flag| function.parameter_has(index, flag);
        // rustc gives both to a `&T` without cells. A callee's pointers are judged at its calls.
        return !function.is_kernel() || has("byval") || has("noalias") && has("readonly");
    }
    match origin.as_variable() {
        Some(variable) => is_settled_variable(variable),
        None => {
            origin.operation() == Some(Opcode::LLVMAlloca)
                || origin.is_zero()
                || origin.is_undefined()
        }
    }
}

fn is_settled_variable(variable: Variable<'_>) -> bool {
    let is_ours = || rust_path(&variable.name()).is_some_and(|it| it.starts_with("devicertl::"));
    variable.never_changes()
        || variable.is_in(AddressSpace::Constant)
        || variable.is_in(AddressSpace::Shared) && is_ours()
}
