//! A local variable, and the places other than the stack that it can be moved to.

use anyhow::{Result, anyhow};
use devicertl::protocol::ALIGNMENT;
use devicertl_llvm::{
    AddressSpace, Builder, Call, Function, Instruction, Linkage, Module, Opcode, Predicate, Type,
    Value,
};

use super::code::Code;
use super::marks::Tag;
use super::names::{clang, entry};
use super::naming::describe;

/// An atomic update of fewer bytes reads and writes the whole aligned word of this size.
pub const ATOMIC_WORD_BYTES: u32 = 4;

/// Separate blocks help the analyses, but each inlines the allocator. Hundreds of them would keep the
/// back end for AMD busy for minutes.
const MOST_SEPARATE_BLOCKS: usize = 12;

/// An `alloca`, or a parameter that is a copy.
#[derive(Clone, Copy)]
pub struct Local<'m> {
    pub value: Value<'m>,
    pub function: Function<'m>,
    /// Nothing if its size is known only at run time, or if a call can make several.
    pub bytes: Option<u64>,
    pub alignment: u32,
}

/// Where a local goes. Each comes with a pair of the runtime's entry points.
#[derive(Clone, Copy)]
pub enum Storage {
    /// The calling thread's data-sharing stack.
    SharingStack,
    Heap,
}

impl<'m> Local<'m> {
    /// The program's local whose address is `value`. The runtime's own are none.
    pub fn of(module: &'m Module<'_>, value: Value<'m>, function: Function<'m>) -> Option<Self> {
        let layout = module.layout();
        let (bytes, alignment) = match value.as_instruction() {
            Some(local) if local.opcode() != Opcode::LLVMAlloca => return None,
            Some(local) if Tag::RuntimeLocal.is_on(local) => return None,
            Some(local) => {
                let count = local.operand(0).as_integer();
                let count = count.filter(|_| local.block() == function.entry());
                let element = layout.size(local.allocated_type());
                (count.map(|it| it as u64 * element), local.alignment())
            }
            None => {
                let index = function.parameters().iter().position(|&it| it == value)?;
                let (ty, alignment) = function.by_value(index)?;
                let alignment = alignment.unwrap_or(layout.alignment(ty));
                (Some(layout.size(ty)), alignment)
            }
        };
        Some(Self {
            value,
            function,
            bytes,
            alignment,
        })
    }

    /// The program's locals in `function`.
    pub fn all_in(module: &'m Module<'_>, function: Function<'m>) -> Vec<Self> {
        let code = function.instructions().map(|each| each.value());
        let values = function.parameters().into_iter().chain(code);
        Vec::from_iter(values.filter_map(|value| Self::of(module, value, function)))
    }

    fn move_to(self, storage: Value<'m>, builder: &Builder<'m>) -> Result<()> {
        let moved = match self.value.as_instruction() {
            Some(local) => local.replace_local(storage),
            None => self.value.redirect_pointer(storage).map(|()| {
                builder.copy(storage, self.value, self.bytes.unwrap_or(0), self.alignment);
            }),
        };
        moved.map_err(|_| {
            anyhow!(
                "{} lets other threads reach a local whose address an instruction needs on the \
                 stack. Allocate it with `omp_alloc`.",
                describe(&self.function.name())
            )
        })
    }

    /// Makes it a variable in the team's shared memory. It must have a size.
    pub fn put_in_shared(self, module: &'m Module<'_>) -> Result<()> {
        let bytes = self.bytes.expect("shared memory has a fixed size");
        let variable = team_variable(module, bytes, self.alignment, "local");
        self.move_to(variable, &Builder::at_start(self.function))
    }

    /// Has the runtime allocate `locals`, each for as long as its function runs the program's code.
    pub fn allocate_all(code: &'m Code<'_, '_>, locals: &[Self], storage: Storage) -> Result<()> {
        for group in locals.chunk_by(|left, right| left.function == right.function) {
            let (start, ends) = lifetime(group[0].function);
            // Moving a local may delete `start`, so the builder stands at an instruction of its own.
            let anchor = Builder::before(start).freeze(code.number(0u32));
            let anchor = anchor.as_instruction().expect("`freeze` is never folded");
            let (builder, mut ends) = (Builder::before(anchor), ends);
            let (fixed, varying): (Vec<Self>, Vec<Self>) =
                group.iter().partition(|local| local.bytes.is_some());
            let locals_in_block = match fixed.len() > MOST_SEPARATE_BLOCKS {
                true => fixed.len(),
                false => 1,
            };
            for locals in fixed.chunks(locals_in_block) {
                Self::allocate(code, locals, storage, &builder, &mut ends)?;
            }
            if !varying.is_empty() {
                let list = list_allocas(code, anchor, &ends);
                for local in varying {
                    local.allocate_each_time(code, list)?;
                }
            }
            anchor.erase();
        }
        Ok(())
    }

    /// Allocates one block for `locals` at `builder`, and frees it in front of `ends`, which then become
    /// those calls: the first to be allocated must be the last to be freed.
    fn allocate(
        code: &'m Code<'_, '_>,
        locals: &[Self],
        storage: Storage,
        builder: &Builder<'m>,
        ends: &mut [Instruction<'m>],
    ) -> Result<()> {
        let (allocate, free) = match storage {
            Storage::SharingStack => (clang::ALLOCATE_SHARED, clang::FREE_SHARED),
            Storage::Heap => (entry::ALLOCATE_LOCAL, entry::FREE_LOCAL),
        };
        let frame = Frame::of(locals);
        let bytes = (code.context().integer(64)).constant(frame.bytes + slack(frame.alignment));
        let block = code.call(builder, allocate, &[bytes]).value();
        for end in ends {
            *end = *code.call(&Builder::before(*end), free, &[block, bytes]);
        }
        let start = aligned(code, builder, block, frame.alignment);
        for (local, offset) in locals.iter().zip(frame.offsets) {
            let address = match offset {
                0 => start,
                _ => builder.offset(start, offset),
            };
            local.move_to(address, builder)?;
        }
        Ok(())
    }

    /// Has each run of its `alloca` add a block to `list`.
    fn allocate_each_time(self, code: &'m Code<'_, '_>, list: Value<'m>) -> Result<()> {
        let local = self.value.as_instruction().expect("a parameter has a size");
        let (builder, word) = (Builder::before(local), code.context().integer(64));
        let count = builder.cast(Opcode::LLVMZExt, local.operand(0), word);
        let element = word.constant(code.layout().size(local.allocated_type()));
        let bytes = builder.binary(Opcode::LLVMMul, count, element);
        let bytes = builder.binary(Opcode::LLVMAdd, bytes, word.constant(slack(self.alignment)));
        let block = code.call(&builder, entry::ALLOCATE_ALLOCA, &[list, bytes]);
        let address = aligned(code, &builder, block.value(), self.alignment);
        self.move_to(address, &builder)
    }
}

/// Locals of constant size, laid out in one piece of memory. No two share a word, so atomic updates are safe.
pub struct Frame {
    pub offsets: Vec<u64>,
    pub bytes: u64,
    pub alignment: u32,
}

impl Frame {
    pub fn of(locals: &[Local<'_>]) -> Self {
        let alignment = |local: &Local| local.alignment.max(ATOMIC_WORD_BYTES);
        let mut end = 0u64;
        let offsets = Vec::from_iter(locals.iter().map(|local| {
            let offset = end.next_multiple_of(alignment(local).into());
            end = offset + local.bytes.expect("a frame has a fixed size").max(1);
            offset
        }));
        Self {
            offsets,
            bytes: end.next_multiple_of(ATOMIC_WORD_BYTES.into()),
            alignment: locals.iter().map(alignment).max().unwrap_or(1),
        }
    }
}

/// What a block of the runtime's needs besides, to hold something at that `alignment`.
fn slack(alignment: u32) -> u64 {
    u64::from(alignment).saturating_sub(ALIGNMENT as u64)
}

fn aligned<'m>(
    module: &'m Module<'_>,
    builder: &Builder<'m>,
    block: Value<'m>,
    alignment: u32,
) -> Value<'m> {
    if slack(alignment) == 0 {
        return block;
    }
    let word = module.context().integer(64);
    let number = builder.cast(Opcode::LLVMPtrToInt, block, word);
    let below = builder.binary(Opcode::LLVMSub, word.zero(), number);
    let mask = word.constant(u64::from(alignment) - 1);
    let padding = builder.binary(Opcode::LLVMAnd, below, mask);
    builder.index(module.context().integer(8), block, padding)
}

/// Gives the function of `start` a list for its memory from `alloca`. The list is emptied at `ends`,
/// and goes back to an earlier state wherever the stack pointer does.
fn list_allocas<'m>(
    code: &'m Code<'_, '_>,
    start: Instruction<'m>,
    ends: &[Instruction<'m>],
) -> Value<'m> {
    let builder = Builder::before(start);
    let (function, pointer) = (start.function(), code.context().pointer());
    let list = builder.generic(function.add_local(pointer).value());
    builder.store(pointer.zero(), list);
    let free = |before, earlier| {
        code.call(
            &Builder::before(before),
            entry::FREE_ALLOCAS,
            &[list, earlier],
        );
    };
    ends.iter().for_each(|&end| free(end, pointer.zero()));
    for save in Vec::from_iter(
        function
            .calls()
            .filter(|it| it.is_intrinsic("llvm.stacksave")),
    ) {
        let earlier = Builder::before(*save).load(pointer, list).value();
        restores_of(save)
            .into_iter()
            .for_each(|it| free(it, earlier));
    }
    list
}

/// The calls that go back to the stack pointer that `save` gives. clang keeps that in a local.
pub fn restores_of(save: Call<'_>) -> Vec<Instruction<'_>> {
    let is = |opcode| move |user: &Value| user.operation() == Some(opcode);
    let stores = save.users().into_iter().filter(is(Opcode::LLVMStore));
    let loads = stores.flat_map(|store| store.operand(1).users());
    let copies = loads.filter(is(Opcode::LLVMLoad)).chain([save.value()]);
    let calls = copies.flat_map(Value::users).filter_map(Value::as_call);
    Vec::from_iter((calls.filter(|it| it.is_intrinsic("llvm.stackrestore"))).map(|call| *call))
}

/// The generic address of a new variable in shared memory, on which atomic updates are safe.
pub fn team_variable<'m>(
    module: &'m Module<'_>,
    bytes: u64,
    alignment: u32,
    name: &str,
) -> Value<'m> {
    let bytes = bytes.next_multiple_of(ATOMIC_WORD_BYTES.into());
    let ty: Type = module.context().integer(8).array(bytes);
    let variable = module.declare(ty, alignment.max(ATOMIC_WORD_BYTES), AddressSpace::Shared);
    variable.set_name(name);
    variable.set_linkage(Linkage::Internal);
    variable.define(ty.undefined());
    variable.cast_to(module.context().pointer())
}

/// An instruction that only the program's thread runs, once, after the `start` of a kernel.
///
/// The block to which that thread branches may have become the header of a loop, so this sends the
/// other threads to a return of their own first.
pub fn enter_user_code(start: Call<'_>) -> Option<Instruction<'_>> {
    let mut users = start.users().into_iter().filter_map(Value::as_instruction);
    let test = users.find(|user| user.predicate().is_some())?;
    let branch = test.block().terminator();
    branch.condition().filter(|&it| it == test.value())?;
    let (jump, exit) = (
        branch.split_off_head().terminator(),
        start.function().add_block(),
    );
    Builder::at_end(exit).finish();
    let is_user_when_true = test.predicate() == Some(Predicate::LLVMIntEQ);
    match is_user_when_true {
        true => Builder::before(jump).branch(test.value(), branch.block(), exit),
        false => Builder::before(jump).branch(test.value(), exit, branch.block()),
    };
    jump.erase();
    branch.set_operand(0, test.ty().constant(is_user_when_true.into()));
    Some(branch)
}

/// The instruction before which the runtime can allocate the locals of `function`, and those before
/// which it must free them. In a kernel that is the part which the program's thread runs. The code
/// with which the kernel copies its parameters is moved there.
fn lifetime(function: Function<'_>) -> (Instruction<'_>, Vec<Instruction<'_>>) {
    let calls_of =
        |name: &str| Vec::from_iter(function.calls().filter(|it| it.target_name() == name));
    let returns = || {
        Vec::from_iter(
            function
                .instructions()
                .filter(|it| it.opcode() == Opcode::LLVMRet),
        )
    };
    let general = calls_of(clang::KERNEL_START).first().and_then(|&start| {
        let ends = calls_of(clang::KERNEL_END).into_iter().map(|end| *end);
        Some((start, enter_user_code(start)?, ends.collect()))
    });
    let spmd = || {
        let begin = *calls_of(entry::BEGIN_KERNEL).first()?;
        Some((begin, begin.next()?, returns()))
    };
    let Some((start, user_code, ends)) = general.or_else(spmd) else {
        let mut code = function.entry().instructions();
        let first =
            code.find(|each| each.opcode() != Opcode::LLVMAlloca || !each.operand(0).is_constant());
        return (first.expect("a block has a terminator"), returns());
    };
    (postpone_prologue(start, user_code), ends)
}

/// Moves the code that comes before `start` and is not needed for it, to just before `user_code`.
/// Gives the first instruction there.
fn postpone_prologue<'m>(start: Call<'m>, user_code: Instruction<'m>) -> Instruction<'m> {
    let early = Vec::from_iter((start.block().instructions()).take_while(|&each| each != *start));
    // An argument may come through a local, whose stores must then stay too.
    let needed = devicertl_llvm::closure([*start], |each| {
        let stores = each.users().into_iter().filter(|user| {
            each != *start
                && user.source(Opcode::LLVMStore).is_some()
                && user.operand(1) == each.value()
        });
        let inputs = each.operands().chain(stores);
        Vec::from_iter(
            inputs
                .filter_map(Value::as_instruction)
                .filter(|it| early.contains(it)),
        )
    });
    let is_moved =
        |each: &Instruction| each.opcode() != Opcode::LLVMAlloca && !needed.contains(each);
    let moved = Vec::from_iter(early.iter().copied().filter(is_moved));
    let builder = Builder::before(user_code);
    moved.iter().for_each(|&each| builder.take(each));
    moved.first().copied().unwrap_or(user_code)
}
