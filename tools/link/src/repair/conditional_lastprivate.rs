//! Gives each run of a loop its own record of the last assignment to a `lastprivate(conditional:)`.
//!
//! ```text
//! critical { if (@_pl_cond_x$iv <= iv) { @_pl_cond_x$iv = iv; @pl_cond_x = x } }
//!   =>   the same on two locals, with no lock; and at the loop's barrier
//!        call @__devicertl_last_assignment(%stamp, %value, bytes)
//! ```
//!
//! clang keeps the value and its iteration in two variables for the whole device, and never resets them.
//! Legal since only the code of this clause names the two, and the team compares its records at the end.

use anyhow::Result;
use devicertl_llvm::{Builder, Function, Instruction, Opcode, Predicate, Value, Variable};

use crate::ir::code::{Code, Program};
use crate::ir::marks::is_raw;

const VALUE_PREFIX: &str = "pl_cond_";
const LAST_ASSIGNMENT: &str = "__devicertl_last_assignment";

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    let code = &program.code;
    for value in code.variables() {
        let name = value.name();
        if !name.starts_with(VALUE_PREFIX) {
            continue;
        }
        let Some(iteration) = code.variable(&format!("_{name}$iv")) else {
            continue;
        };
        // All the clauses that name one variable share these two.
        while let Some(function) = (value.final_users().into_iter())
            .find_map(|user| Some(user.as_instruction()?.function()).filter(|&each| is_raw(each)))
        {
            make_private(code, function, [value, iteration]);
        }
    }
    Ok(())
}

/// Where a loop copies its variable out.
struct LoopEnd<'m> {
    /// The first read of the value.
    read: Instruction<'m>,
    /// The barrier before that. A `simd` loop has none, since it belongs to one thread.
    barrier: Option<Instruction<'m>>,
}

fn is_call_of(instruction: Instruction<'_>, name: &str) -> bool {
    instruction
        .as_call()
        .is_some_and(|call| call.target_name() == name)
}

/// The stores of an iteration's number in `function`, and the ends of their loops.
fn find_loops<'m>(
    function: Function<'m>,
    [value, iteration]: [Variable<'m>; 2],
) -> (Vec<Instruction<'m>>, Vec<LoopEnd<'m>>) {
    let (value_users, iteration_users) = (value.final_users(), iteration.final_users());
    let (mut updates, mut ends) = (Vec::new(), Vec::new());
    let (mut barrier, mut is_open) = (None, true);
    for each in function.instructions() {
        match each.opcode() {
            Opcode::LLVMStore if iteration_users.contains(&each.value()) => {
                updates.push(each);
                (barrier, is_open) = (None, true);
            }
            Opcode::LLVMLoad if is_open && value_users.contains(&each.value()) => {
                ends.push(LoopEnd {
                    read: each,
                    barrier: barrier.take(),
                });
                is_open = false;
            }
            // The one that counts comes just before the test of whether the thread is to copy out.
            _ if is_call_of(each, "__kmpc_barrier")
                && each.next().is_some_and(|next| next.condition().is_some()) =>
            {
                (barrier, is_open) = (Some(each), true);
            }
            _ => {}
        }
    }
    (updates, ends)
}

fn make_private<'m>(code: &'m Code<'_, '_>, function: Function<'m>, variables: [Variable<'m>; 2]) {
    let (updates, ends) = find_loops(function, variables);
    let (start, word) = (Builder::at_start(function), code.context().integer(64));
    let value_type = variables[0].content_type();
    // The stamp is one more than the iteration of the thread's last assignment, or zero before its first.
    let [value, iteration, stamp] = [value_type, word, word].map(|ty| {
        let local = start.generic(function.add_local(ty).value());
        start.store(ty.zero(), local);
        local
    });
    variables[0].replace_in(function, value, &start);
    variables[1].replace_in(function, iteration, &start);

    for update in updates {
        let builder = Builder::before(update);
        let number = builder.cast(Opcode::LLVMZExt, update.operand(0), word);
        builder.store(
            builder.binary(Opcode::LLVMAdd, number, word.constant(1)),
            stamp,
        );
        remove_lock(update);
    }
    for LoopEnd { read, barrier } in ends {
        let builder = Builder::before(barrier.unwrap_or(read));
        let mut latest = builder.load(word, stamp).value();
        if let Some(barrier) = barrier {
            let bytes = word.constant(code.layout().size(value_type));
            let arguments = [barrier.operand(1), latest, value, bytes];
            latest = code.call(&builder, LAST_ASSIGNMENT, &arguments).value();
        }
        builder.store(word.zero(), stamp);
        builder.store(word.zero(), iteration);
        keep_original_unless(
            read,
            builder.compare(Predicate::LLVMIntNE, latest, word.zero()),
        );
    }
}

/// clang copies the value that `read` gives to the private variable, and from there to the original,
/// even if no iteration has assigned one.
fn keep_original_unless<'m>(read: Instruction<'m>, is_assigned: Value<'m>) -> Option<()> {
    let to_private = read
        .next()
        .filter(|each| each.source(Opcode::LLVMStore) == Some(read.value()))?;
    let mut later = std::iter::successors(to_private.next(), |each| each.next());
    let from_private =
        later.find(|each| each.source(Opcode::LLVMLoad) == Some(to_private.operand(1)))?;
    let to_original = later.find(|each| {
        each.opcode() == Opcode::LLVMStore && each.operand(0).ty() == from_private.ty()
    })?;
    let builder = Builder::before(to_original);
    let original = builder
        .load(from_private.ty(), to_original.operand(1))
        .value();
    to_original.set_operand(
        0,
        builder.select(is_assigned, to_original.operand(0), original),
    );
    Some(())
}

/// Takes away the `critical` around an `update`, and the loop that lets threads into it in turn.
fn remove_lock(update: Instruction<'_>) -> Option<()> {
    let body = *update.block().predecessors().first()?;
    let exit = *update.block().successors().first()?;
    let lock = body
        .instructions()
        .find(|&each| is_call_of(each, "__kmpc_critical"))?;
    let unlock = exit
        .instructions()
        .find(|&each| is_call_of(each, "__kmpc_end_critical"))?;
    lock.erase();
    unlock.erase();
    // clang asks for the active lanes, the thread's number and the block's size, in that order.
    let is_own_turn = body.predecessors().first()?.terminator().condition()?;
    let thread = is_own_turn.operand(0).as_call()?;
    let (lanes, threads) = (thread.previous()?.as_call()?, thread.next()?.as_call()?);
    lanes
        .users()
        .into_iter()
        .filter_map(Value::as_instruction)
        .for_each(Instruction::erase);
    lanes.erase();
    thread.replace_with(thread.ty().zero());
    threads.replace_with(threads.ty().constant(1));
    Some(())
}
