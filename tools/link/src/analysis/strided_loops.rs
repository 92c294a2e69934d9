//! Finding the loops that step an index by a stride which only the launch knows.

use devicertl_llvm::{Block, Function, Instruction, Opcode, Predicate, Value, closure};

/// A loop that goes on while its index, before or after the step, is below `limit`.
///
/// Its function must be in LLVM's simplified and closed loop form.
pub struct Strided<'m> {
    /// The header first.
    pub blocks: Vec<Block<'m>>,
    pub latch: Block<'m>,
    /// The one block outside the loop that branches to it.
    pub entry: Block<'m>,
    pub index: Instruction<'m>,
    pub stride: Value<'m>,
    pub limit: Value<'m>,
    /// The comparison with the limit.
    pub test: Instruction<'m>,
}

impl<'m> Strided<'m> {
    /// LLVM's passes that give loops that form.
    pub const LOOP_FORM: &'static str = "function(loop-simplify,lcssa)";

    pub fn all_in(function: Function<'m>) -> Vec<Self> {
        function.blocks().filter_map(Self::ending_in).collect()
    }

    fn ending_in(latch: Block<'m>) -> Option<Self> {
        let test = latch.terminator().condition()?.as_instruction()?;
        test.predicate().filter(|&it| it == Predicate::LLVMIntULT)?;
        let header = latch.successors()[0];
        let entry = match header.predecessors()[..] {
            [back, entry] | [entry, back] if back == latch => entry,
            _ => return None,
        };
        let (index, stride) = header.phis().into_iter().find_map(|index| {
            let next = value_from(index, latch);
            next.source(Opcode::LLVMAdd)?;
            let stride = match [next.operand(0), next.operand(1)] {
                [old, stride] | [stride, old] if old == index.value() => stride,
                _ => return None,
            };
            let is_tested = [index.value(), next].contains(&test.operand(0));
            (is_tested && !stride.is_constant()).then_some((index, stride))
        })?;
        let found = Self {
            blocks: blocks_between(header, latch)?,
            latch,
            entry,
            index,
            stride,
            limit: test.operand(1),
            test,
        };
        (found.is_invariant(stride) && found.is_invariant(found.limit)).then_some(found)
    }

    /// Those of `loops` that contain none of the others. A copy of an outer loop would have the inner
    /// one as it was.
    pub fn innermost(mut loops: Vec<Self>) -> Vec<Self> {
        let headers = Vec::from_iter(loops.iter().map(Self::header));
        loops.retain(|each| !each.blocks[1..].iter().any(|block| headers.contains(block)));
        loops
    }

    /// Whether a second copy is cheap to compile, and threads need not agree on which they run.
    pub fn can_be_copied(&self) -> bool {
        const MOST_INSTRUCTIONS: usize = 400;
        let may_meet = |each: Instruction| each.as_call().is_some_and(|call| call.is_convergent());
        self.instructions().count() <= MOST_INSTRUCTIONS && !self.instructions().any(may_meet)
    }

    pub fn has_inner_loop(&self) -> bool {
        let next = |block: Block<'m>| {
            let inside = block.successors().into_iter();
            Vec::from_iter(inside.filter(|it| self.blocks[1..].contains(it)))
        };
        (self.blocks[1..].iter()).any(|&it| closure(next(it), next).contains(&it))
    }

    pub fn header(&self) -> Block<'m> {
        self.blocks[0]
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    pub fn is_invariant(&self, value: Value<'m>) -> bool {
        let instruction = value.as_instruction();
        instruction.is_none_or(|each| !self.blocks.contains(&each.block()))
    }

    /// Whether the test comes after the step.
    pub fn tests_next(&self) -> bool {
        self.test.operand(0) != self.index.value()
    }
}

/// Whether `value` comes from parameters and constants by operations that cannot trap.
pub fn is_uniform(value: Value<'_>) -> bool {
    use Opcode::*;
    let inputs = closure([value], |it| {
        it.as_instruction()
            .into_iter()
            .flat_map(|it| it.operands())
            .collect()
    });
    inputs
        .into_iter()
        .filter_map(Value::as_instruction)
        .all(|it| match it.opcode() {
            LLVMSDiv | LLVMUDiv => it.operand(1).as_integer() > Some(0),
            opcode => matches!(
                opcode,
                LLVMAdd
                    | LLVMSub
                    | LLVMMul
                    | LLVMShl
                    | LLVMLShr
                    | LLVMAShr
                    | LLVMAnd
                    | LLVMOr
                    | LLVMXor
                    | LLVMTrunc
                    | LLVMZExt
                    | LLVMSExt
            ),
        })
}

/// What `phi` is when its block is entered from `block`.
pub fn value_from<'m>(phi: Instruction<'m>, block: Block<'m>) -> Value<'m> {
    let mut incoming = phi.incoming().into_iter();
    let edge = incoming.find(|&(_, from)| from == block);
    edge.expect("the block is a predecessor").0
}

/// The blocks on the ways from `header` to `latch`, unless a way to the latch avoids the header.
pub fn blocks_between<'m>(header: Block<'m>, latch: Block<'m>) -> Option<Vec<Block<'m>>> {
    let (mut blocks, mut pending) = (vec![header], vec![latch]);
    let mut seen = rustc_hash::FxHashSet::from_iter([header]);
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            blocks.push(block);
            pending.extend(Some(block.predecessors()).filter(|all| !all.is_empty())?);
        }
    }
    Some(blocks)
}

pub fn lies_on_cycle(block: Block<'_>) -> bool {
    closure(block.successors(), Block::successors).contains(&block)
}
