//! Decides whether threads that read one address at one point of a kernel see one value.
//!
//! They do unless a write comes between two of the reads, and in a kernel without races something
//! must then order all three. A block's barriers cannot, because all reads are between the same two.
//! A lock can. So in a kernel that acquires or releases anything, a load gives one value only if no
//! other thread can have written its memory, or a collective of ours answers for that.

use devicertl_llvm::{
    AddressSpace, Call, Callee, Function, Instruction, Module, Opcode, Value, Variable, closure,
};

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
#[derive(Clone, Copy)]
pub(super) struct Loads {
    may_take_locks: bool,
}

impl Loads {
    pub fn of(kernel: Function<'_>) -> Self {
        let mut code = closure([kernel], mentions)
            .into_iter()
            .flat_map(Function::instructions);
        Self {
            may_take_locks: code.any(orders_some_threads),
        }
    }

    /// Whether `instruction` reads, or lets a callee read, what may change between two threads' reads.
    pub fn may_differ(self, instruction: Instruction<'_>) -> bool {
        let addresses = match instruction.as_call() {
            _ if !self.may_take_locks => return false,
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
