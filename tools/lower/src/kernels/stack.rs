//! Gives a kernel that calls through pointers a stack, and checks it at each such call.
//!
//! ```text
//! call %fmt(...)   =>   call @devicertl_check_stack()   ; aborts if the stack is deeper than its room
//!                       call %fmt(...)
//! ```
//!
//! `ptxas` leaves the targets of such calls out of a kernel's stack, and a chain of `&dyn Debug` has
//! any length. So the launcher is told how much to provide: the room up to the last check, and the
//! deepest chain of direct calls that can follow that. `recursion.rs` has bounded those.

use devicertl_llvm::{
    AddressSpace, Builder, Call, Callee, Function, Linkage, Machine, Module, Opcode, Unrolling,
    closure,
};
use rustc_hash::FxHashMap;

use super::lowering::mentions;
use super::recursion::{Trusted, is_pointed_to};
use crate::error::Result;

/// With a kernel's name, the variable in which the launcher finds the size of its stack.
const SIZE_PREFIX: &str = "__devicertl_stack_bytes_";
/// What a frame is taken to need for the registers that it saves or spills. The most in `core`'s
/// formatting is 260 bytes, on sm_90.
const REGISTER_BYTES: u64 = 512;
/// Room for the chains that no function names.
const SPARE_BYTES: u64 = 2048;
/// A kernel that answers for its own stack passes every check.
const ANY_ROOM: u64 = u32::MAX as u64;

pub(super) fn guard(module: &mut Module<'_>, trusted: &Trusted) -> Result<()> {
    if guarded_kernels(module).is_empty() {
        return Ok(());
    }
    module.absorb(module.context().parse(include_str!("stack.ll"))?)?;
    let [start, check] = ["devicertl_start_stack", "devicertl_check_stack"].map(|name| {
        let helper = module.function(name).expect("stack.ll defines it");
        helper.set_linkage(Linkage::Internal);
        helper
    });
    let (context, kernels) = (module.context(), guarded_kernels(module));
    for &kernel in &kernels {
        let mut room = ANY_ROOM;
        if !trusted.contains(kernel) {
            room = Chains::new(module, mentions).deepest(kernel) + SPARE_BYTES;
            let bytes = room + bytes_after_check(module, kernel);
            let size = module.declare(context.integer(64), 8, AddressSpace::Global);
            size.define(context.integer(64).constant(bytes.next_multiple_of(16)));
            size.set_name(&format!("{SIZE_PREFIX}{}", kernel.name()));
        }
        let room = context.integer(32).constant(room);
        Builder::at_start(kernel).call(start, &[room]);
    }
    for call in pointer_calls(kernels) {
        Builder::before(*call).call(check, &[]);
    }
    Ok(module.run("always-inline,globaldce", &Machine::none(), Unrolling::Off)?)
}

fn guarded_kernels<'m>(module: &'m Module<'_>) -> Vec<Function<'m>> {
    let mut kernels = module.definitions();
    kernels.retain(|&each| each.is_kernel() && !pointer_calls(vec![each]).is_empty());
    kernels
}

fn pointer_calls(kernels: Vec<Function<'_>>) -> Vec<Call<'_>> {
    let calls = closure(kernels, mentions)
        .into_iter()
        .flat_map(Function::calls);
    Vec::from_iter(calls.filter(|call| matches!(call.callee(), Callee::Pointer)))
}

/// The most that a call through a pointer can add to the stack without a further check, with the
/// rest of its caller's frame.
fn bytes_after_check<'m>(module: &'m Module<'_>, kernel: Function<'m>) -> u64 {
    let mut direct = Chains::new(module, |function| {
        function.calls().filter_map(Call::target).collect()
    });
    let mut targets = module.definitions();
    let reached = closure([kernel], mentions);
    targets.retain(|&each| reached.contains(&each) && is_pointed_to(each));
    let callers = pointer_calls(vec![kernel]).into_iter();
    let caller = callers.map(|call| frame_bytes(module, call.function()));
    let callee = targets.into_iter().map(|each| direct.deepest(each));
    caller.max().unwrap_or(0) + callee.max().unwrap_or(0)
}

fn frame_bytes(module: &Module<'_>, function: Function<'_>) -> u64 {
    let locals = (function.instructions()).filter(|each| each.opcode() == Opcode::LLVMAlloca);
    let sizes = locals.map(|each| module.layout().size(each.allocated_type()));
    sizes.sum::<u64>() + REGISTER_BYTES
}

/// The stack that chains of calls take.
struct Chains<'m, 'c> {
    module: &'m Module<'c>,
    callees: fn(Function<'m>) -> Vec<Function<'m>>,
    known: FxHashMap<Function<'m>, u64>,
}

impl<'m, 'c> Chains<'m, 'c> {
    fn new(module: &'m Module<'c>, callees: fn(Function<'m>) -> Vec<Function<'m>>) -> Self {
        let known = FxHashMap::default();
        Self {
            module,
            callees,
            known,
        }
    }

    /// The bytes of the deepest chain from `function` on, which passes no function twice.
    fn deepest(&mut self, function: Function<'m>) -> u64 {
        if !function.is_defined() {
            return 0;
        }
        if let Some(&bytes) = self.known.get(&function) {
            return bytes;
        }
        self.known.insert(function, 0);
        let below = (self.callees)(function).into_iter();
        let below = below.map(|callee| self.deepest(callee)).max();
        let bytes = frame_bytes(self.module, function) + below.unwrap_or(0);
        self.known.insert(function, bytes);
        bytes
    }
}
