//! The loop in which a thread or a team takes every n-th iteration. Only this module emits it.
//!
//! ```text
//!   %any = call @__devicertl_stride_begin_4(among, %is_last, %lower, %upper, %cursor)
//!   br %any, %body, %exit                      ; %lower now holds the first index
//! body:
//!   ...
//!   %more = call @__devicertl_stride_next_4(%cursor, %index)
//!   br %more, %body, %exit
//! ```

use devicertl::protocol::{Among, STRIDED_LOOP_WORDS};
use devicertl_llvm::{Block, Builder, Call, Copies, Function, Instruction, Opcode, Value};

use super::calls::Fork;
use super::code::Code;
use super::names::entry;

// Each of these ends in the suffix of an index type.
const BEGIN: &str = "__devicertl_stride_begin_";
const NEXT: &str = "__devicertl_stride_next_";
const DISTRIBUTE_ALL: &str = "__devicertl_distribute_all_";

/// The type of a loop's index, which the names of entry points end in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexType(&'static str);

impl IndexType {
    const ALL: [Self; 4] = [Self("4"), Self("4u"), Self("8"), Self("8u")];

    pub fn unsigned(bits: u32) -> Self {
        Self::ALL[if bits == u32::BITS { 1 } else { 3 }]
    }

    /// The type for which `call` is the entry point of that `stem`.
    pub fn of_call(call: Call<'_>, stem: &str) -> Option<Self> {
        let name = call.target_name();
        let suffix = name.strip_prefix(stem)?;
        Self::ALL.into_iter().find(|each| each.0 == suffix)
    }

    /// The name of the entry point of that `stem` for this type.
    pub fn entry(self, stem: &str) -> String {
        format!("{stem}{}", self.0)
    }
}

/// The addresses of the variables through which a loop's bounds go to the runtime and come back.
#[derive(Clone, Copy)]
pub struct Bounds<'m> {
    pub is_last: Value<'m>,
    pub lower: Value<'m>,
    pub upper: Value<'m>,
    pub ty: IndexType,
}

/// A loop that is being emitted.
pub struct StridedLoop<'m> {
    cursor: Value<'m>,
    ty: IndexType,
    /// Whether the caller has an iteration.
    pub has_work: Value<'m>,
}

impl<'m> StridedLoop<'m> {
    /// Starts the loop in front of `before`.
    pub fn begin(
        code: &'m Code<'_, '_>,
        before: Instruction<'m>,
        among: Among,
        bounds: Bounds<'m>,
    ) -> Self {
        let words = code.context().integer(64).array(STRIDED_LOOP_WORDS as u64);
        let builder = Builder::before(before);
        let cursor = builder.generic(before.function().add_local(words).value());
        let Bounds {
            is_last,
            lower,
            upper,
            ty,
        } = bounds;
        let arguments = [code.number(among as u32), is_last, lower, upper, cursor];
        let has_work = code.call(&builder, &ty.entry(BEGIN), &arguments).value();
        Self {
            cursor,
            ty,
            has_work,
        }
    }

    /// Replaces the terminator `end` by a step of the variable `index`, and a branch to `body` or `exit`.
    pub fn repeat(
        &self,
        code: &'m Code<'_, '_>,
        end: Instruction<'m>,
        index: Value<'m>,
        [body, exit]: [Block<'m>; 2],
    ) -> Instruction<'m> {
        let builder = Builder::before(end);
        let arguments = [self.cursor, builder.generic(index)];
        let has_more = code.call(&builder, &self.ty.entry(NEXT), &arguments);
        let branch = builder.branch(has_more.value(), body, exit);
        end.erase();
        branch
    }
}

/// The call that starts a loop which has been emitted.
#[derive(Clone, Copy)]
pub struct StridedBegin<'m>(pub Call<'m>);

impl<'m> StridedBegin<'m> {
    pub fn of(call: Call<'m>) -> Option<Self> {
        IndexType::of_call(call, BEGIN).map(|_| Self(call))
    }

    pub fn all_among(function: Function<'m>, among: Among) -> Vec<Self> {
        let begins = function.calls().filter_map(Self::of);
        Vec::from_iter(begins.filter(|begin| begin.is_among(among)))
    }

    pub fn is_among(self, among: Among) -> bool {
        self.0.operand(0).as_integer() == Some(among as i64)
    }

    pub fn set_among(self, among: Among) {
        let number = self.0.operand(0).ty().constant(among as u64);
        self.0.set_operand(0, number);
    }

    /// The flag that says whether the caller has the last iteration.
    pub fn is_last(self) -> Value<'m> {
        self.0.operand(1)
    }

    /// The addresses of its lower and upper bound.
    pub fn bounds(self) -> [Value<'m>; 2] {
        [2, 3].map(|index| self.0.operand(index))
    }

    /// The calls that step the loop.
    pub fn steps(self) -> Vec<Call<'m>> {
        let users = self.0.operand(4).users().into_iter();
        Vec::from_iter(users.filter_map(Value::as_call).filter(|&it| is_step(it)))
    }
}

/// Whether `call` steps a loop which has been emitted.
pub fn is_step(call: Call<'_>) -> bool {
    IndexType::of_call(call, NEXT).is_some()
}

/// Sets the flag that says whether the team has the last iteration of a strided loop over the threads
/// of all teams, in the region of `fork`. That depends on how many threads each team has, so the
/// fork's clauses are computed again in front of `before`.
pub fn find_last_team<'m>(
    code: &'m Code<'_, '_>,
    before: Instruction<'m>,
    fork: Fork<'m>,
    bounds: Bounds<'m>,
) {
    let (builder, mut copies) = (Builder::before(before), Copies::default());
    let clauses = (fork.clauses()).map(|clause| recompute(clause, &builder, &mut copies));
    let size = code.call(&builder, entry::TEAM_SIZE, &clauses).value();
    let arguments = [size, bounds.is_last, bounds.lower, bounds.upper];
    code.call(&builder, &bounds.ty.entry(DISTRIBUTE_ALL), &arguments);
}

/// Computes `value` again at `builder`. The addresses of its loads must be at hand there.
pub fn recompute<'m>(
    value: Value<'m>,
    builder: &Builder<'m>,
    copies: &mut Copies<'m>,
) -> Value<'m> {
    if let Some(instruction) = value.as_instruction() {
        if instruction.opcode() != Opcode::LLVMLoad {
            (instruction.operands()).for_each(|operand| _ = recompute(operand, builder, copies));
        }
        copies.copy_instruction(instruction, builder);
    }
    copies.of(value)
}
