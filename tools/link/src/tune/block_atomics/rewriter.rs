//! Writes the code that gathers a block's updates, and delivers them.

use devicertl_llvm::{
    Builder, Function, Instruction, Module, Opcode, Predicate, Type, Update, Value,
};

use super::{Access, Target};
use crate::ir::code::Code;
use crate::ir::local::team_variable;
use crate::ir::names::{clang, entry};
use crate::ir::updates::{RelaxedUpdate, differ};

/// A float's atomics in shared memory are loops, so each lane of a warp gets a slot of its own.
const FLOAT_SLOTS: u64 = 32;

/// The shared memory in which a block gathers its updates of `target`.
pub fn shared_bytes(module: &Module<'_>, target: &Target<'_>) -> u64 {
    let ty = target.updates[0].value.ty();
    let slots = if ty.is_floating() { FLOAT_SLOTS } else { 1 };
    (target.place.array_bytes).unwrap_or(slots * module.layout().size(ty))
}

pub fn combine<'m>(
    code: &'m Code<'_, '_>,
    kernel: Function<'m>,
    targets: &[Target<'m>],
    accesses: &[Access<'m>],
) {
    let end = single_return(kernel);
    let start = Builder::at_start(kernel);
    // For AMD, the optimizer has noted which registers the kernel has no use for.
    for register in ["workitem-id-x", "implicitarg-ptr", "dispatch-ptr"] {
        kernel.remove_text(&format!("amdgpu-no-{register}"));
    }
    let (thread, threads) = (
        code.thread_in_block(&start),
        code.call(&start, clang::BLOCK_SIZE, &[]).value(),
    );
    let partials = Vec::from_iter(
        targets
            .iter()
            .map(|it| Partial::new(code, &start, it, [thread, threads])),
    );
    let first_barrier = *code.call(&start, entry::SYNC_SERIAL, &[]);
    let last_barrier = *code.call(&Builder::before(end), entry::SYNC_SERIAL, &[]);
    // Splitting the first block leaves its locals in front, where they must be.
    let locals = kernel
        .entry()
        .instructions()
        .filter(|it| it.opcode() == Opcode::LLVMAlloca);
    let locals = Vec::from_iter(locals.filter(|it| it.operand(0).is_constant()));
    for partial in &partials {
        partial.clear(first_barrier);
        accesses.iter().for_each(|&it| partial.deliver_before(it));
        partial.deliver_at_end(last_barrier, end);
    }
    for (partial, target) in partials.iter().zip(targets) {
        target.updates.iter().for_each(|&it| partial.gather(it));
    }
    for local in locals.into_iter().filter(|it| it.block() != kernel.entry()) {
        Builder::at_start(kernel).take(local);
    }
}

/// Makes every thread leave `kernel` by one instruction.
fn single_return(kernel: Function<'_>) -> Instruction<'_> {
    let returns = Vec::from_iter(
        kernel
            .instructions()
            .filter(|it| it.opcode() == Opcode::LLVMRet),
    );
    let exit = kernel.add_block();
    for old in returns {
        Builder::before(old).jump(exit);
        old.erase();
    }
    Builder::at_end(exit).finish()
}

/// What a block has gathered for one target.
struct Partial<'m, 'a, 'c> {
    code: &'m Code<'a, 'c>,
    /// One of the target's updates. It must stay until all other code is written.
    model: RelaxedUpdate<'m>,
    ty: Type<'m>,
    identity: Value<'m>,
    original: Value<'m>,
    /// How much of the original is covered.
    bytes: u64,
    shared: Value<'m>,
    slots: u64,
    /// For a scalar, the local that has the thread's part.
    own: Option<Value<'m>>,
    /// The thread's number in its block, and the block's size.
    position: [Value<'m>; 2],
}

impl<'m, 'a, 'c> Partial<'m, 'a, 'c> {
    fn new(
        code: &'m Code<'a, 'c>,
        start: &Builder<'m>,
        target: &Target<'m>,
        position: [Value<'m>; 2],
    ) -> Self {
        let (model, place) = (target.updates[0], target.place);
        let (ty, shared_bytes) = (model.value.ty(), shared_bytes(code, target));
        let (size, identity) = (
            code.layout().size(ty),
            model.operator.identity(code, start, ty),
        );
        let own = place.array_bytes.is_none().then(|| {
            let local = model.instruction.function().add_local(ty).value();
            start.store(identity, local);
            local
        });
        Self {
            code,
            model,
            ty,
            identity,
            original: start.offset(start.generic(place.base), place.offset as u64),
            bytes: place.array_bytes.unwrap_or(size),
            shared: team_variable(code, shared_bytes, size as u32, "combined_atomics"),
            slots: shared_bytes / size,
            own,
            position,
        }
    }

    fn size(&self) -> u64 {
        self.code.layout().size(self.ty)
    }

    /// Has the block's threads share out the slots, in front of `next`. `each` gets a slot's number, and
    /// the instruction in front of which its code goes.
    fn for_each_slot(&self, next: Instruction<'m>, each: impl FnOnce(Value<'m>, Instruction<'m>)) {
        let ([thread, threads], slots) = (self.position, self.code.number(self.slots));
        let has_slot = Builder::before(next).compare(Predicate::LLVMIntULT, thread, slots);
        let builder = next.precede_if(has_slot);
        let number = builder.phi(thread.ty());
        let (body, following) = (
            number.block(),
            builder.binary(Opcode::LLVMAdd, number.value(), threads),
        );
        number.add_incoming(thread, body.predecessors()[0]);
        number.add_incoming(following, body);
        let (jump, has_more) = (
            body.terminator(),
            builder.compare(Predicate::LLVMIntULT, following, slots),
        );
        let latch = builder.branch(has_more, body, next.block());
        jump.erase();
        latch.add_loop_setting("llvm.loop.unroll.count", self.code.number(1u32));
        each(number.value(), latch);
    }

    fn clear(&self, barrier: Instruction<'m>) {
        self.for_each_slot(barrier, |number, next| {
            let builder = Builder::before(next);
            builder.store(self.identity, builder.index(self.ty, self.shared, number));
        });
    }

    /// Updates `address` by `value` in front of `next`, unless that would change nothing.
    fn update_unless_idle(&self, next: Instruction<'m>, address: Value<'m>, value: Value<'m>) {
        let builder = Builder::before(next);
        let is_news = builder.freeze(differ(self.code, &builder, [value, self.identity]));
        self.update(&next.precede_if(is_news), address, value);
    }

    fn update(&self, builder: &Builder<'m>, address: Value<'m>, value: Value<'m>) {
        builder.update(
            self.model.operator.update,
            [address, value],
            self.model.instruction,
        );
    }

    /// The distance from the original to `address`, and whether that lies inside it.
    fn locate(&self, builder: &Builder<'m>, address: Value<'m>) -> (Value<'m>, Value<'m>) {
        let word = self.code.context().integer(64);
        let [low, high] = [self.original, builder.generic(address)]
            .map(|it| builder.cast(Opcode::LLVMPtrToInt, it, word));
        let distance = builder.binary(Opcode::LLVMSub, high, low);
        (
            distance,
            builder.compare(Predicate::LLVMIntULT, distance, word.constant(self.bytes)),
        )
    }

    fn at(&self, builder: &Builder<'m>, base: Value<'m>, distance: Value<'m>) -> Value<'m> {
        builder.index(self.code.context().integer(8), base, distance)
    }

    /// Replaces `update`, where it falls inside the original.
    fn gather(&self, update: RelaxedUpdate<'m>) {
        let (old, builder) = (update.instruction, Builder::before(update.instruction));
        if let Some(own) = self.own {
            let sum = [builder.load(self.ty, own).value(), update.value];
            builder.store(update.operator.apply(self.code, &builder, sum), own);
            return old.erase();
        }
        let (distance, is_inside) = self.locate(&builder, update.address);
        let is_outside = builder.binary(Opcode::LLVMXor, is_inside, is_inside.ty().constant(1));
        let builder = old.precede_if(is_inside);
        builder.update(
            update.operator.update,
            [self.at(&builder, self.shared, distance), update.value],
            old,
        );
        let next = old.next().expect("it ends no block");
        next.precede_if(is_outside).take(old);
    }

    /// Delivers what is pending for the elements that `access` touches.
    fn deliver_before(&self, access: Access<'m>) {
        for part in 0..access.bytes.div_ceil(self.size()) {
            let builder = Builder::before(access.instruction);
            let (distance, is_inside) =
                self.locate(&builder, builder.offset(access.address, part * self.size()));
            let builder = access.instruction.precede_if(is_inside);
            let start = builder.binary(
                Opcode::LLVMAnd,
                distance,
                distance.ty().constant(self.size().wrapping_neg()),
            );
            let pending = match self.own {
                Some(own) => {
                    let pending = builder.load(self.ty, own);
                    builder.store(self.identity, own);
                    pending
                }
                None => {
                    let slot = [self.at(&builder, self.shared, start), self.identity];
                    builder.update(Update::LLVMAtomicRMWBinOpXchg, slot, self.model.instruction)
                }
            };
            let element = self.at(&builder, self.original, start);
            self.update_unless_idle(pending.block().terminator(), element, pending.value());
        }
    }

    /// Delivers the rest between `barrier` and `end`.
    fn deliver_at_end(&self, barrier: Instruction<'m>, end: Instruction<'m>) {
        let Some(own) = self.own else {
            return self.for_each_slot(end, |number, next| {
                let builder = Builder::before(next);
                let [slot, element] =
                    [self.shared, self.original].map(|it| builder.index(self.ty, it, number));
                self.update_unless_idle(next, element, builder.load(self.ty, slot).value());
            });
        };
        let (builder, thread) = (Builder::before(barrier), self.position[0]);
        let number = builder.binary(Opcode::LLVMURem, thread, self.code.number(self.slots));
        let slot = builder.index(self.ty, self.shared, number);
        self.update_unless_idle(barrier, slot, builder.load(self.ty, own).value());

        let is_first =
            Builder::before(end).compare(Predicate::LLVMIntEQ, thread, thread.ty().zero());
        let builder = end.precede_if(is_first);
        let load = |slot| builder.load(self.ty, builder.offset(self.shared, slot * self.size()));
        let first = load(0);
        let add = |total, slot| {
            self.model
                .operator
                .apply(self.code, &builder, [total, load(slot).value()])
        };
        let total = (1..self.slots).fold(first.value(), add);
        self.update_unless_idle(first.block().terminator(), self.original, total);
    }
}
