//! A view of the loops that clang starts with one of its `static_init` entry points.

use devicertl::protocol::{Among, schedule};
use devicertl_llvm::{Block, Builder, Call, Function, Instruction, Opcode, Value};

use super::calls::Fork;
use super::code::Code;
use super::names::clang;
use super::strided_loop::{Bounds, IndexType, StridedLoop};

/// The construct that a loop belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Construct {
    Distribute,
    For,
}

impl Construct {
    const ALL: [Self; 2] = [Self::Distribute, Self::For];

    fn init(self) -> &'static str {
        match self {
            Self::Distribute => "__kmpc_distribute_static_init_",
            Self::For => "__kmpc_for_static_init_",
        }
    }
}

/// Whether `call` ends such a loop. It does nothing.
pub fn is_fini(call: Call<'_>) -> bool {
    ["__kmpc_distribute_static_fini", "__kmpc_for_static_fini"].contains(&&*call.target_name())
}

/// The call that gives a thread or a team its share of a loop.
#[derive(Clone, Copy)]
pub struct StaticInit<'m> {
    pub call: Call<'m>,
    pub construct: Construct,
    ty: IndexType,
}

impl<'m> StaticInit<'m> {
    const SCHEDULE: usize = 2;
    const IS_LAST: usize = 3;
    const LOWER: usize = 4;
    const UPPER: usize = 5;
    const STRIDE: usize = 6;
    const CHUNK: usize = 8;

    pub fn of(call: Call<'m>) -> Option<Self> {
        Construct::ALL.into_iter().find_map(|construct| {
            Some(Self {
                ty: IndexType::of_call(call, construct.init())?,
                call,
                construct,
            })
        })
    }

    pub fn all_in(function: Function<'m>, construct: Construct) -> Vec<Self> {
        let inits = function.calls().filter_map(Self::of);
        Vec::from_iter(inits.filter(|init| init.construct == construct))
    }

    /// One of [`schedule`], without its modifiers.
    pub fn schedule(self) -> Option<i32> {
        Some(self.call.operand(Self::SCHEDULE).as_integer()? as i32 & !schedule::MODIFIERS)
    }

    pub fn set_schedule(self, schedule: i32) {
        self.set(Self::SCHEDULE, schedule as u64);
    }

    pub fn set_chunk(self, iterations: u64) {
        self.set(Self::CHUNK, iterations);
    }

    fn set(self, index: usize, value: u64) {
        let value = self.call.operand(index).ty().constant(value);
        self.call.set_operand(index, value);
    }

    pub fn has_unit_chunks(self) -> bool {
        use schedule::{DISTRIBUTE_CHUNKED, STATIC_CHUNKED};
        matches!(self.schedule(), Some(STATIC_CHUNKED | DISTRIBUTE_CHUNKED))
            && self.call.operand(Self::CHUNK).as_integer() == Some(1)
    }

    /// Whether it has the chunk that clang gives `distribute` in an SPMD kernel if no clause does: an
    /// iteration for each thread of the block.
    pub fn has_default_chunk(self) -> bool {
        let chunk = without_conversions(self.call.operand(Self::CHUNK)).as_call();
        chunk.is_some_and(|call| call.target_name() == clang::BLOCK_SIZE)
    }

    pub fn bounds(self) -> Bounds<'m> {
        Bounds {
            is_last: self.call.operand(Self::IS_LAST),
            lower: self.call.operand(Self::LOWER),
            upper: self.call.operand(Self::UPPER),
            ty: self.ty,
        }
    }

    /// The code from here to the next call that starts or ends such a loop. clang lays blocks out in
    /// the order of the source.
    fn code(self) -> impl Iterator<Item = Instruction<'m>> {
        let is_limit = |call| is_fini(call) || Self::of(call).is_some();
        let code = self.call.function().instructions();
        let later = code.skip_while(move |&each| each != *self.call).skip(1);
        later.take_while(move |each| !each.as_call().is_some_and(is_limit))
    }

    /// In `distribute parallel for`, the call that opens a region for each chunk.
    pub fn region(self) -> Option<Fork<'m>> {
        let mut forks = self.code().filter_map(|each| Fork::of(each.value()));
        forks.find(|fork| fork.takes_bounds())
    }
}

/// Such a loop, if it has the shape that clang gives it.
pub struct StaticLoop<'m> {
    pub init: StaticInit<'m>,
    /// The variable that counts its iterations.
    index: Value<'m>,
    /// The branch that decides whether the thread has any.
    entry_test: Instruction<'m>,
    /// The stores that step the index.
    steps: Vec<Instruction<'m>>,
    /// With `simd` and an `if` clause, the branch between two copies of the loop that do the same. The
    /// other fields describe the first copy.
    choice: Option<Instruction<'m>>,
}

impl<'m> StaticLoop<'m> {
    pub fn of(init: StaticInit<'m>) -> Option<Self> {
        let stores = Vec::from_iter(init.code().filter(|it| it.opcode() == Opcode::LLVMStore));
        let is_load_of = |value: Value, slot| value.source(Opcode::LLVMLoad) == Some(slot);
        let mut candidates = stores.iter();
        let start = candidates.find(|store| is_load_of(store.operand(0), init.bounds().lower))?;
        let index = start.operand(1);

        let is_step = |store: &Instruction| {
            let sum = store.operand(0);
            store.operand(1) == index
                && (sum.source(Opcode::LLVMAdd)).is_some_and(|old| is_load_of(old, index))
                && (sum.operand(1).as_integer() == Some(1)
                    || is_load_of(sum.operand(1), init.call.operand(StaticInit::STRIDE)))
        };
        let tests_index = |test: &Instruction| {
            let left = test.condition().and_then(|it| it.source(Opcode::LLVMICmp));
            left.is_some_and(|left| is_load_of(without_conversions(left), index))
        };
        let (mut entry_test, mut choice) = (next_test(start.block())?, None);
        let mut stores = &stores[..];
        if !tests_index(&entry_test) {
            let [first, second] = entry_test.block().successors()[..] else {
                return None;
            };
            next_test(second).filter(tests_index)?;
            choice = Some(entry_test);
            entry_test = next_test(first).filter(tests_index)?;
            let before = Vec::from_iter(first.function().blocks().take_while(|&it| it != second));
            stores = &stores[..stores.partition_point(|it| before.contains(&it.block()))];
        }
        let steps = Vec::from_iter(stores.iter().copied().filter(is_step));
        let is_whole = !steps.is_empty() && entry_test.block().successors()[1].phis().is_empty();
        is_whole.then_some(Self {
            init,
            index,
            entry_test,
            steps,
            choice,
        })
    }

    /// All loops of that `construct` in `function`, unless one has another shape.
    pub fn all_in(function: Function<'m>, construct: Construct) -> Option<Vec<Self>> {
        let inits = StaticInit::all_in(function, construct);
        inits.into_iter().map(Self::of).collect()
    }

    /// The stores that end an iteration.
    pub fn steps(&self) -> &[Instruction<'m>] {
        &self.steps
    }

    /// The test that comes after `step`. Where more of the loop's bookkeeping does, it is the first.
    fn test_after(&self, step: Instruction<'m>) -> Instruction<'m> {
        let is_last = step.next() == Some(step.block().terminator());
        let own = next_test(step.block()).filter(|_| is_last);
        own.unwrap_or(self.entry_test)
    }

    fn exit(&self) -> Block<'m> {
        self.entry_test.block().successors()[1]
    }

    fn choose_first_copy(&self) {
        (self.choice).inspect(|it| it.set_operand(0, it.operand(0).ty().constant(1)));
    }

    /// Makes it a strided loop.
    pub fn stride(self, code: &'m Code<'_, '_>, among: Among) {
        self.choose_first_copy();
        let strided = StridedLoop::begin(code, *self.init.call, among, self.init.bounds());
        self.entry_test.set_operand(0, strided.has_work);
        for &step in &self.steps {
            let (test, latch) = (self.test_after(step), step.block().terminator());
            test.set_operand(0, strided.has_work);
            // What is left of clang's step can no longer be reached.
            let jump = step.split_off_head().terminator();
            let targets = [test.block().successors()[0], self.exit()];
            (strided.repeat(code, jump, self.index, targets)).tag_like("llvm.loop", latch);
        }
        self.init.call.erase();
    }

    /// Ends a `distribute` loop after its first chunk.
    pub fn run_once(&self) {
        self.choose_first_copy();
        let header = self.entry_test.block();
        let later = Vec::from_iter(header.function().blocks().skip_while(|&it| it != header));
        for latch in (header.predecessors().into_iter()).filter(|latch| later.contains(latch)) {
            let old = latch.terminator();
            Builder::before(old).jump(self.exit());
            old.erase();
        }
    }
}

/// The conditional branch that ends `block`, or the block that it goes on to.
fn next_test(block: Block<'_>) -> Option<Instruction<'_>> {
    let test = match block.successors()[..] {
        [next] => next.terminator(),
        _ => block.terminator(),
    };
    (test.opcode() == Opcode::LLVMBr && test.condition().is_some()).then_some(test)
}

pub fn without_conversions(value: Value<'_>) -> Value<'_> {
    use Opcode::{LLVMIntToPtr, LLVMSExt, LLVMTrunc, LLVMZExt};
    let mut conversions = [LLVMZExt, LLVMSExt, LLVMTrunc, LLVMIntToPtr].into_iter();
    conversions
        .find_map(|opcode| value.source(opcode))
        .map_or(value, without_conversions)
}
