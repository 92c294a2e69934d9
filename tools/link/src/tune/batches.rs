//! Gives a thread the loads of several iterations in flight, in a short loop over arrays.
//!
//! LLVM unrolls a loop with a run-time stride only at the price of a division, which a thread with
//! one iteration would pay too. Here a loop of whole batches runs in front of the original. It steps
//! a pointer for each array, and loads for all its iterations before it stores, if a test at its
//! start shows that those stores miss those loads. The arithmetic keeps its order.
//!
//! ```text
//! for (i = first; i < n; i += stride)         if (nothing wraps, and y's stores miss x's loads)
//!   y[i] = f(x[i])                       =>     for (; i < n - 3 * stride; i += 4 * stride)
//!                                                 load four of x; store four of y
//!                                             the original loop, for the rest
//! ```
//!
//! Legal for a loop of one block with no atomic, volatile or convergent operation, whose every store
//! steps evenly.

use anyhow::Result;
use devicertl_llvm::{
    Block, Builder, Context, Copies, Function, Instruction, Module, Opcode, Predicate, Value,
};

use crate::analysis::streams::Stream;
use crate::analysis::strided_loops::{Strided, lies_on_cycle, value_from};
use crate::ir::workspace::Workspace;

/// What a batch may load. More would cost a multiprocessor some of its threads, for their registers.
const BATCH_BYTES: u64 = 64;
const LARGEST_BATCH: u64 = 4;
const MOST_STREAMS: usize = 4;
const MOST_INSTRUCTIONS: usize = 40;

/// A [`Stream`] as the batches find it.
#[derive(Clone, Copy)]
struct Start<'m> {
    address: Value<'m>,
    step: Value<'m>,
}

struct Batches<'m> {
    context: &'m Context,
    /// It has one block.
    original: Strided<'m>,
    streams: Vec<Stream<'m>>,
    /// The positions among those of the loads that go to the start of a batch.
    early: Vec<usize>,
    size: u64,
    /// Whether it is inside another loop.
    is_repeated: bool,
}

pub fn run(workspace: &mut Workspace<'_, '_>) -> Result<()> {
    workspace.tidy(Strided::LOOP_FORM)?;
    for function in workspace.tunable_functions() {
        let loops = Strided::all_in(function).into_iter();
        let loops = Vec::from_iter(loops.filter_map(|each| Batches::plan(workspace, each)));
        loops.iter().for_each(Batches::add);
    }
    Ok(())
}

fn is_simple(instruction: Instruction<'_>) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        LLVMLoad | LLVMStore => instruction.is_plain_access(),
        LLVMCall => instruction.as_call().is_some_and(|call| {
            let is_pure = |callee: Function| callee.is_intrinsic() && !callee.memory_use().writes;
            call.target().is_some_and(is_pure) && !call.is_convergent()
        }),
        LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMAlloca => false,
        _ => true,
    }
}

impl<'m> Batches<'m> {
    fn plan(module: &'m Module<'_>, original: Strided<'m>) -> Option<Self> {
        let code: Vec<_> = original.instructions().collect();
        if original.blocks.len() > 1
            || code.len() > MOST_INSTRUCTIONS
            || !code.iter().copied().all(is_simple)
        {
            return None;
        }
        let stream = |&each| Stream::of(each, &original, module.layout());
        let streams: Vec<_> = code.iter().filter_map(stream).collect();
        let stores: Vec<_> = code
            .iter()
            .filter(|it| it.opcode() == Opcode::LLVMStore)
            .collect();
        let stores: Vec<_> = stores.into_iter().map(stream).collect::<Option<_>>()?;
        // The tests for stores would cost a loop that runs again and again more than it gains.
        let is_repeated = lies_on_cycle(original.entry);
        if is_repeated && !stores.is_empty() {
            return None;
        }
        // Streams can be told apart by one test if they move alike.
        let can_go_early = |load: &Stream| {
            let is_alike = |store: &Stream| {
                store.bytes == load.bytes && store.address.ty() == load.address.ty()
            };
            stores.iter().all(is_alike)
        };
        let loads = streams.iter().take_while(|each| !each.is_store());
        let early = loads.enumerate().filter(|(_, load)| can_go_early(load));
        let early: Vec<_> = early.map(|(position, _)| position).collect();

        let loads = code.iter().filter(|it| it.opcode() == Opcode::LLVMLoad);
        let bytes: u64 = loads.map(|load| module.layout().size(load.ty())).sum();
        let size = 1 << (BATCH_BYTES / bytes.max(1)).checked_ilog2()?;
        (size > 1 && (1..=MOST_STREAMS).contains(&streams.len())).then_some(Self {
            context: module.context(),
            original,
            streams,
            early,
            size: LARGEST_BATCH.min(size),
            is_repeated,
        })
    }

    fn body(&self) -> Block<'m> {
        self.original.latch
    }

    /// The instructions of one iteration.
    fn work(&self) -> impl Iterator<Item = Instruction<'m>> {
        let (body, end) = (self.body(), self.body().terminator());
        let rest = body.instructions().skip(body.phis().len());
        rest.filter(move |&each| each != end)
    }

    /// For an iteration that starts with these `values` of the body's `phi`s.
    fn copies_with(&self, values: &[Value<'m>]) -> Copies<'m> {
        let mut copies = Copies::default();
        for (phi, &value) in self.body().phis().iter().zip(values) {
            copies.set(phi.value(), value);
        }
        copies
    }

    /// The values with which the iteration after `copies` starts.
    fn values_after(&self, copies: &Copies<'m>) -> Vec<Value<'m>> {
        let next = |phi| copies.of(value_from(phi, self.body()));
        self.body().phis().into_iter().map(next).collect()
    }

    fn index_among(&self, values: &[Value<'m>]) -> Value<'m> {
        self.copies_with(values).of(self.original.index.value())
    }

    /// Ends `block`, which has run the iteration `copies`, as the original loop would end it.
    fn go_on_or_leave(&self, block: Block<'m>, copies: &Copies<'m>, next: Block<'m>) {
        let exit = self.body().successors()[1];
        Builder::at_end(block).branch(copies.of(self.original.test.value()), next, exit);
        for phi in exit.phis() {
            phi.add_incoming(copies.of(value_from(phi, self.body())), block);
        }
    }

    /// Lets the original loop go on from `block`, with these `values`.
    fn resume(&self, block: Block<'m>, values: &[Value<'m>]) {
        for (phi, &value) in self.body().phis().into_iter().zip(values) {
            phi.add_incoming(value, block);
        }
    }

    fn add(&self) {
        let Strided { entry, .. } = self.original;
        let start = |phi| value_from(phi, entry);
        let mut values: Vec<_> = self.body().phis().into_iter().map(start).collect();
        // `entry` keeps its edge to the original loop, and is now where short loops go.
        let mut before = entry.terminator().split_off_head();
        before.terminator().erase();

        // Where a thread runs the loop once, it often has one iteration, and then pays for no test.
        if !self.is_repeated {
            let (mut copies, builder) = (self.copies_with(&values), Builder::at_end(before));
            self.work()
                .for_each(|each| copies.copy_instruction(each, &builder));
            let rest = entry.insert_before();
            self.go_on_or_leave(before, &copies, rest);
            (before, values) = (rest, self.values_after(&copies));
            for (phi, &value) in self.body().phis().into_iter().zip(&values) {
                let edge = phi.incoming().iter().position(|&(_, from)| from == entry);
                phi.set_operand(edge.expect("it is a predecessor"), value);
            }
        }

        let [set_up, batch, after] = [(); 3].map(|()| entry.insert_before());
        let (builder, first) = (self.builder(before), self.index_among(&values));
        let (end, bound) = self.bounds(&builder);
        let has_batch = builder.compare(Predicate::LLVMIntSLT, first, bound);
        builder.branch(has_batch, set_up, entry);

        let builder = self.builder(set_up);
        let starts = self.starts(&builder, first);
        let mut conditions = self.are_streams(&builder, first, end);
        conditions.extend(self.are_apart(&builder, &starts));
        let and = |all, each| builder.binary(Opcode::LLVMAnd, all, each);
        let all_hold = conditions.into_iter().reduce(and);
        builder.branch(all_hold.expect("there are some"), batch, entry);

        let (copies, next) = self.fill(batch, set_up, &values, &starts);
        let (builder, index) = (self.builder(batch), self.index_among(&next));
        builder.branch(
            builder.compare(Predicate::LLVMIntULT, index, bound),
            batch,
            after,
        );
        self.go_on_or_leave(after, &copies, self.body());
        self.resume(after, &next);
    }

    fn builder(&self, block: Block<'m>) -> Builder<'m> {
        let builder = Builder::at_end(block);
        builder.locate_like(self.original.test);
        builder
    }

    /// A number above every index, and one below which each index starts a whole batch.
    fn bounds(&self, builder: &Builder<'m>) -> (Value<'m>, Value<'m>) {
        let Strided { stride, limit, .. } = self.original;
        let end = match self.original.tests_next() {
            true => limit,
            false => builder.binary(Opcode::LLVMAdd, limit, stride),
        };
        let others = stride.ty().constant(self.size - 1);
        let reach = builder.binary(Opcode::LLVMMul, stride, others);
        (end, builder.binary(Opcode::LLVMSub, end, reach))
    }

    /// The conditions under which nothing wraps, neither in the bounds nor in an address.
    fn are_streams(
        &self,
        builder: &Builder<'m>,
        first: Value<'m>,
        end: Value<'m>,
    ) -> Vec<Value<'m>> {
        use {Opcode::*, Predicate::*};
        let Strided { stride, limit, .. } = self.original;
        let (ty, or) = (stride.ty(), |all, each| builder.binary(LLVMOr, all, each));
        let longest_stride = ty.constant(1 << (ty.bits().unwrap_or(64) - 3));
        let mut conditions = vec![
            builder.compare(LLVMIntULT, stride, longest_stride),
            builder.compare(LLVMIntSGE, or(or(first, limit), end), ty.zero()),
        ];
        for sum in self.streams.iter().flat_map(|stream| &stream.sums) {
            let [low, high] = [first, end].map(|it| builder.binary(LLVMAdd, it, sum.offset));
            conditions.push(builder.compare(LLVMIntSLE, low, high));
            conditions
                .extend((sum.is_unsigned).then(|| builder.compare(LLVMIntSGE, low, ty.zero())));
        }
        conditions
    }

    /// Computes `value`, which depends on the index alone, for the iteration of `copies`.
    fn evaluate(
        &self,
        value: Value<'m>,
        builder: &Builder<'m>,
        copies: &mut Copies<'m>,
    ) -> Value<'m> {
        let is_due = copies.of(value) == value && !self.original.is_invariant(value);
        if let Some(instruction) = value.as_instruction().filter(|_| is_due) {
            for operand in instruction.operands() {
                self.evaluate(operand, builder, copies);
            }
            copies.copy_instruction(instruction, builder);
        }
        copies.of(value)
    }

    fn as_number(&self, builder: &Builder<'m>, address: Value<'m>) -> Value<'m> {
        builder.cast(Opcode::LLVMPtrToInt, address, self.context.integer(64))
    }

    fn starts(&self, builder: &Builder<'m>, first: Value<'m>) -> Vec<Start<'m>> {
        let second = builder.binary(Opcode::LLVMAdd, first, self.original.stride);
        let mut iterations = [first, second].map(|index| {
            let mut copies = Copies::default();
            copies.set(self.original.index.value(), index);
            copies
        });
        let start = |stream: &Stream<'m>| {
            let addresses = iterations.each_mut();
            let [address, next] =
                addresses.map(|each| self.evaluate(stream.address, builder, each));
            let [low, high] = [address, next].map(|each| self.as_number(builder, each));
            let step = builder.binary(Opcode::LLVMSub, high, low);
            Start { address, step }
        };
        self.streams.iter().map(start).collect()
    }

    /// The conditions under which no store of a batch reaches an early load of a later iteration in it.
    fn are_apart(&self, builder: &Builder<'m>, starts: &[Start<'m>]) -> Vec<Value<'m>> {
        use {Opcode::*, Predicate::*};
        let number = |value| self.context.integer(64).constant(value);
        let mut conditions = Vec::new();
        let streams = self.streams.iter().zip(starts);
        for (stream, store) in streams.filter(|(each, _)| each.is_store()) {
            // A store is in the way if it lies less than its size from a point 1 to `size - 1` steps ahead.
            let (slack, step) = (stream.bytes - 1, store.step);
            let nearest = builder.binary(LLVMSub, step, number(slack));
            let steps = builder.binary(LLVMMul, step, number(self.size - 2));
            let width = builder.binary(LLVMAdd, steps, number(2 * slack));
            conditions.push(builder.compare(LLVMIntULT, step, number(1 << 60)));
            for load in self.early.iter().map(|&position| starts[position]) {
                let [from, to] = [load, *store].map(|each| self.as_number(builder, each.address));
                let ahead = builder.binary(LLVMSub, builder.binary(LLVMSub, to, from), nearest);
                conditions.push(builder.compare(LLVMIntUGT, ahead, width));
                conditions.push(builder.compare(LLVMIntEQ, load.step, step));
            }
        }
        conditions
    }

    /// Writes the iterations of `batch`. Gives the last, and the values with which the next starts.
    fn fill(
        &self,
        batch: Block<'m>,
        set_up: Block<'m>,
        values: &[Value<'m>],
        starts: &[Start<'m>],
    ) -> (Copies<'m>, Vec<Value<'m>>) {
        let builder = self.builder(batch);
        let initial = values.iter().copied();
        let initial = initial.chain(starts.iter().map(|start| start.address));
        let heads = initial.map(|value| {
            let head = builder.phi(value.ty());
            head.add_incoming(value, set_up);
            head
        });
        let heads: Vec<_> = heads.collect();
        let mut next: Vec<_> = heads.iter().map(|head| head.value()).collect();
        let mut pointers = next.split_off(values.len());
        // A step that seems to vary keeps LLVM from giving each access a register of its own.
        let steps: Vec<_> = starts.iter().map(|it| builder.freeze(it.step)).collect();

        let mut iterations = Vec::new();
        for _ in 0..self.size {
            let mut copies = Copies::default();
            for (position, stream) in self.streams.iter().enumerate() {
                if copies.of(stream.address) == stream.address {
                    copies.set(stream.address, pointers[position]);
                }
                if self.early.contains(&position) {
                    copies.copy_instruction(stream.access, &builder);
                }
                let byte = self.context.integer(8);
                pointers[position] = builder.index(byte, pointers[position], steps[position]);
            }
            iterations.push(copies);
        }
        let (first, stride) = (self.index_among(&next), self.original.stride);
        for (count, copies) in (1..).zip(&mut iterations) {
            for (phi, &value) in self.body().phis().iter().zip(&next) {
                copies.set(phi.value(), value);
            }
            // Steps from the batch's first index are left out where nothing but addresses needs them.
            let distance = builder.binary(Opcode::LLVMMul, stride, stride.ty().constant(count));
            let stepped = value_from(self.original.index, self.body());
            copies.set(stepped, builder.binary(Opcode::LLVMAdd, first, distance));
            for instruction in self.work() {
                if copies.of(instruction.value()) == instruction.value() {
                    copies.copy_instruction(instruction, &builder);
                }
            }
            next = self.values_after(copies);
        }
        for (head, &value) in heads.iter().zip(next.iter().chain(&pointers)) {
            head.add_incoming(value, batch);
        }
        (iterations.pop().expect("a batch has several"), next)
    }
}
