//! Reduces integers over the teams by atomics, which needs no records and no launch environment.
//!
//! ```text
//! if (reduce over the teams(%sum)) %original += %sum   =>   atomicrmw add %original, %sum
//! %counts = alloca [256 x i32]; %counts[%k] += 1       =>   atomicrmw add (%original + %k), 1
//! ```
//!
//! Each team adds its scalars to the originals. A long array gets no private copies at all, if the
//! program does nothing with those but update elements by the reduction's operator. Legal since these
//! operators give the same result in any order, and a team that reads the original would race with the
//! teams that have ended. All variables of the reduction must qualify.

use anyhow::Result;
use devicertl_llvm::{Block, Builder, Function, Instruction, Opcode, Update, Value, closure};
use rustc_hash::FxHashSet;

use crate::analysis::addresses::{root, without_constant_offset};
use crate::analysis::calls::reached_from;
use crate::analysis::scalars::has_several_teams;
use crate::ir::callees::Behaviour;
use crate::ir::calls::{Fork, Reduce, SLOT_BYTES, Scope};
use crate::ir::code::{Code, Program};
use crate::ir::kernel::{Environment, Field, parts_from};
use crate::ir::marks::{Mark, Origin};
use crate::ir::updates::{Operator, is_word};

/// `small-arrays` keeps a private array of this size in registers.
const SHORT_ARRAY_BYTES: u64 = 64;
/// The teams' atomics on more scalars would take longer than their records.
const MOST_SCALARS: usize = 4;

pub fn run(program: &mut Program<'_, '_>) -> Result<()> {
    for kernel in program.kernels() {
        let is_clangs = Origin::of(kernel) == Some(Origin::Clang);
        let environment = Environment::of(program, &kernel.name());
        let has_thread_teams =
            (program.kernel_info.get(&kernel.name())).is_none_or(|it| it.has_thread_teams);
        if let Some(environment) =
            environment.filter(|_| is_clangs && has_several_teams(program, kernel))
            && let [reduce] = Vec::from_iter(
                parts_from(kernel, kernel)
                    .into_iter()
                    .flat_map(Reduce::all_in),
            )[..]
            && let Some(league) =
                Reduction::of(program, reduce).filter(|_| reduce.scope == Scope::League)
            && (update_originals(program, &league) || !has_thread_teams && add_totals(&league))
        {
            environment.set(Field::RecordBytes, 0);
        }
    }
    Ok(())
}

/// `*address = *address OP operand`, where nothing else uses what is loaded or computed.
#[derive(Clone, Copy)]
struct PlainUpdate<'m> {
    load: Instruction<'m>,
    store: Instruction<'m>,
    update: Update,
    operator: Operator,
    operand: Value<'m>,
}

impl<'m> PlainUpdate<'m> {
    fn ending_in(store: Instruction<'m>) -> Option<Self> {
        let result = store.source(Opcode::LLVMStore)?.as_instruction()?;
        let (update, operator) = match result.opcode() {
            Opcode::LLVMSub => (Update::LLVMAtomicRMWBinOpSub, Operator::SUM),
            _ => Operator::computed_by(result).map(|it| (it.update, it))?,
        };
        let load = result.operand(0).as_instruction()?;
        // Nothing may write the place between the two.
        let mut between =
            std::iter::successors(load.next(), |it| it.next()).take_while(|&it| it != store);
        let is_update = load.source(Opcode::LLVMLoad) == Some(store.operand(1))
            && (load.is_plain_access() && store.is_plain_access() && load.block() == store.block())
            && between.all(|it| {
                !matches!(
                    it.opcode(),
                    Opcode::LLVMStore
                        | Opcode::LLVMCall
                        | Opcode::LLVMAtomicRMW
                        | Opcode::LLVMAtomicCmpXchg
                )
            })
            && (load.users().len(), result.users().len()) == (1, 1)
            && (is_word(load.ty()) && !load.ty().is_floating())
            && u64::from(load.alignment()) * 8 >= load.ty().bits()?.into();
        is_update.then(|| Self {
            load,
            store,
            update,
            operator,
            operand: result.operand(1),
        })
    }

    fn make_atomic(self) {
        let result = self.store.operand(0).as_instruction();
        Builder::before(self.store)
            .relaxed_update(self.update, [self.store.operand(1), self.operand]);
        [Some(self.store), result, Some(self.load)]
            .into_iter()
            .flatten()
            .for_each(Instruction::erase);
    }
}

struct Variable<'m> {
    /// The `alloca` of the private copy.
    private: Value<'m>,
    original: Value<'m>,
    bytes: u64,
    /// What combines the copy, or one of its elements, with the original.
    combination: PlainUpdate<'m>,
}

struct Reduction<'m> {
    reduce: Reduce<'m>,
    variables: Vec<Variable<'m>>,
    /// The blocks that combine the total with the originals.
    combining: FxHashSet<Block<'m>>,
}

impl<'m> Reduction<'m> {
    /// Nothing unless each variable is combined by one operator on integers.
    fn of(code: &'m Code<'_, '_>, reduce: Reduce<'m>) -> Option<Self> {
        let (branch, done) = reduce.combination()?;
        let combining = closure([branch.block().successors()[0]], |block| {
            Vec::from_iter(block.successors().into_iter().filter(|&it| it != done))
        });
        let instructions = Vec::from_iter(
            reduce
                .call
                .function()
                .instructions()
                .filter(|it| combining.contains(&it.block())),
        );
        // An array's loop has a pointer into each of the two.
        let first = |pointer: Value<'m>| match pointer
            .as_instruction()
            .filter(|it| it.opcode() == Opcode::LLVMPHI)
        {
            Some(phi) => phi.operand(0),
            None => pointer,
        };
        let variable = |&store: &Instruction<'m>| {
            let combination =
                PlainUpdate::ending_in(store).filter(|it| it.update == it.operator.update)?;
            let private = first(combination.operand.source(Opcode::LLVMLoad)?).without_casts();
            private
                .source(Opcode::LLVMAlloca)
                .filter(|count| count.as_integer() == Some(1))?;
            let ty = private.as_instruction()?.allocated_type();
            let is_whole = ty == combination.load.ty()
                || ty.element().is_some() && store.operand(1).operation() == Some(Opcode::LLVMPHI);
            is_whole.then(|| Variable {
                private,
                original: first(store.operand(1)),
                bytes: code.layout().size(ty),
                combination,
            })
        };
        let stores = instructions
            .iter()
            .filter(|it| it.opcode() == Opcode::LLVMStore);
        let variables: Vec<_> = stores.map(variable).collect::<Option<_>>()?;
        let is_all = variables.len() == reduce.remote_copies().len()
            && instructions.iter().all(|it| it.as_call().is_none());
        is_all.then_some(Self {
            reduce,
            variables,
            combining,
        })
    }

    /// Lets every caller go on as if it had the total, or none.
    fn remove(&self, has_total: bool) {
        self.reduce
            .replace_with(self.reduce.call.ty().constant(has_total.into()));
    }
}

/// Has each team combine its own scalars with the originals. False if they are not just a few scalars.
fn add_totals(league: &Reduction<'_>) -> bool {
    let is_scalar = |it: &Variable| it.combination.store.operand(1) == it.original;
    let qualifies =
        league.variables.len() <= MOST_SCALARS && league.variables.iter().all(is_scalar);
    if qualifies {
        league
            .variables
            .iter()
            .for_each(|it| it.combination.make_atomic());
        league.remove(true);
    }
    qualifies
}

/// Has the program update the originals in place of all private copies. False if it could tell.
fn update_originals<'m>(code: &'m Code<'_, '_>, league: &Reduction<'m>) -> bool {
    if league
        .variables
        .iter()
        .all(|it| it.bytes <= SHORT_ARRAY_BYTES)
    {
        return false;
    }
    let teams = league.reduce.call.function();
    let regions = reached_from(Fork::all_in(teams).into_iter().filter_map(Fork::body));
    let inner = regions
        .into_iter()
        .flat_map(Reduce::all_in)
        .filter_map(|it| Reduction::of(code, it));
    let inner = Vec::from_iter(inner);
    let mut uses = Uses {
        code,
        reductions: Vec::from_iter(inner.iter().chain([league])),
        updates: Vec::new(),
        copies: Vec::new(),
        initializers: Vec::new(),
    };
    if !league
        .variables
        .iter()
        .all(|it| uses.follow_copy(it).is_some())
    {
        return false;
    }
    // A region's reduction goes only as a whole.
    let is_replaced = |variable: &Variable| {
        uses.copies
            .iter()
            .any(|it| it.0.private == variable.private)
    };
    let replaced = Vec::from_iter(
        inner
            .iter()
            .filter(|it| it.variables.iter().any(is_replaced)),
    );
    if !replaced
        .iter()
        .all(|it| it.variables.iter().all(is_replaced))
    {
        return false;
    }
    for (variable, users) in &uses.copies {
        for &(user, address) in users {
            user.replace_operand(address, variable.original);
        }
    }
    uses.initializers.iter().for_each(|it| it.erase());
    uses.updates.iter().for_each(|it| it.make_atomic());
    replaced
        .into_iter()
        .chain([league])
        .for_each(|it| it.remove(false));
    true
}

/// What the program does with the private copies of a reduction over the teams.
struct Uses<'r, 'm, 'a, 'c> {
    code: &'m Code<'a, 'c>,
    /// That reduction, and those of its regions.
    reductions: Vec<&'r Reduction<'m>>,
    updates: Vec<PlainUpdate<'m>>,
    /// Each copy, with the program's own instructions that name it, and how they do.
    copies: Vec<(&'r Variable<'m>, Vec<(Instruction<'m>, Value<'m>)>)>,
    /// The stores of the operator's identity.
    initializers: Vec<Instruction<'m>>,
}

impl<'r, 'm> Uses<'r, 'm, '_, '_> {
    fn is_combining(&self, user: Instruction<'m>) -> bool {
        self.reductions
            .iter()
            .any(|it| it.combining.contains(&user.block()))
    }

    /// Nothing if the copy of `variable`, or a region's copy of that, is used in another way.
    fn follow_copy(&mut self, variable: &'r Variable<'m>) -> Option<()> {
        let (initializer, scaffolding) = self.initializer_of(variable)?;
        let is_list = |address| {
            self.reductions
                .iter()
                .any(|it| root(it.reduce.list()) == root(address))
        };
        let is_own = |&(user, _): &(Instruction<'m>, Value<'m>)| {
            !(scaffolding.contains(&user)
                || self.is_combining(user)
                || user.is_lifetime_marker()
                || user.opcode() == Opcode::LLVMAddrSpaceCast
                || user.opcode() == Opcode::LLVMStore && is_list(user.operand(1)))
        };
        let casts = variable
            .private
            .users()
            .into_iter()
            .filter(|it| it.source(Opcode::LLVMAddrSpaceCast).is_some());
        let own = Vec::from_iter(
            casts
                .chain([variable.private])
                .flat_map(uses_of)
                .filter(is_own),
        );
        // The original's address must be at hand wherever the copy's is.
        let start = scaffolding[0].block();
        let is_at_hand = (variable.original.as_instruction())
            .is_none_or(|it| [start, start.function().entry()].contains(&it.block()));
        (is_at_hand && own.iter().all(|it| it.1.ty() == variable.original.ty())).then_some(())?;
        self.initializers.push(initializer);
        self.copies.push((variable, own.clone()));

        let addresses = self.follow(own, variable.combination)?;
        let inner = Vec::from_iter(self.reductions.iter().flat_map(|it| &it.variables));
        for copy in inner
            .into_iter()
            .filter(|it| addresses.contains(&it.original))
        {
            let [outer, inner] =
                [variable, copy].map(|it| (it.combination.operator, it.combination.load.ty()));
            (outer == inner).then(|| self.follow_copy(copy))??;
        }
        Some(())
    }

    /// The store that gives the copy of `variable` the operator's identity, and the instructions by which
    /// clang leads the copy's address to that, the earliest first.
    fn initializer_of(
        &self,
        variable: &Variable<'m>,
    ) -> Option<(Instruction<'m>, Vec<Instruction<'m>>)> {
        let pointer = |store: &Instruction<'m>| match store.operand(1).operation() {
            Some(Opcode::LLVMPHI) => store.operand(1).operand(0),
            _ => store.operand(1),
        };
        let function = variable.combination.store.function();
        let mut stores = function
            .instructions()
            .filter(|it| it.opcode() == Opcode::LLVMStore);
        let store = stores.find(|it| root(pointer(it)) == variable.private)?;
        let PlainUpdate { operator, load, .. } = variable.combination;
        (store.operand(0) == operator.identity(self.code, &Builder::before(store), load.ty()))
            .then_some(())?;
        let is_scalar = variable.bytes == self.code.layout().size(load.ty());
        match pointer(&store) == store.operand(1) {
            true => (is_scalar && store.operand(1).without_casts() == variable.private)
                .then(|| (store, vec![store])),
            false => {
                // `begin` is used by the loop alone: by its end, its test and its `phi`.
                let begin = pointer(&store).as_instruction()?;
                (begin.opcode() == Opcode::LLVMGetElementPtr
                    && store.block().instructions().count() == 5)
                    .then(|| (store, vec![begin]))
            }
        }
    }

    /// Follows an address from its `pending` uses, and gives all that is computed from it.
    fn follow(
        &mut self,
        mut pending: Vec<(Instruction<'m>, Value<'m>)>,
        model: PlainUpdate<'m>,
    ) -> Option<FxHashSet<Value<'m>>> {
        let (mut addresses, mut numbers) = (FxHashSet::default(), FxHashSet::default());
        while let Some((user, address)) = pending.pop() {
            let derived = match user.opcode() {
                _ if self.is_combining(user) => Vec::new(),
                Opcode::LLVMGetElementPtr => vec![user.value()],
                Opcode::LLVMPtrToInt => {
                    numbers.insert(user.value());
                    Vec::new()
                }
                Opcode::LLVMLoad => {
                    let stores = user.users().into_iter().flat_map(Value::users);
                    let update = stores
                        .filter_map(|it| PlainUpdate::ending_in(it.as_instruction()?))
                        .find(|it| it.load == user)?;
                    (update.operator == model.operator && user.ty() == model.load.ty())
                        .then(|| self.updates.push(update))?;
                    Vec::new()
                }
                Opcode::LLVMStore if user.operand(0) != address => {
                    PlainUpdate::ending_in(user).map(|_| Vec::new())?
                }
                Opcode::LLVMStore => self.readers_of(user)?,
                _ => match Behaviour::of(user.as_call()?) {
                    Behaviour::Defined(callee) => parameters_for(callee, user, address)?,
                    _ => return None,
                },
            };
            pending.extend(
                derived
                    .into_iter()
                    .filter(|&it| addresses.insert(it))
                    .flat_map(uses_of),
            );
        }
        // clang finds where a section starts by subtracting two addresses in the same array.
        let is_distance = |it: Value<'m>| {
            it.operation() == Some(Opcode::LLVMSub) && it.operands().all(|it| numbers.contains(&it))
        };
        (numbers.iter().flat_map(|it| it.users()).all(is_distance)).then_some(addresses)
    }

    /// The values that get the address which `store` puts in a local, or among a region's captures.
    fn readers_of(&self, store: Instruction<'m>) -> Option<Vec<Value<'m>>> {
        let (home, offset) = without_constant_offset(store.operand(1), self.code.layout());
        home.source(Opcode::LLVMAlloca)?;
        if let Some(fork) = Fork::all_in(store.function())
            .into_iter()
            .find(|it| root(it.captures()) == home)
        {
            let position = Fork::FIXED_PARAMETERS + (offset as u64 / SLOT_BYTES) as usize;
            return Some(vec![*fork.body()?.parameters().get(position)?]);
        }
        let is_cast = |it: &Value| it.operation() == Some(Opcode::LLVMAddrSpaceCast);
        let casts = home.users().into_iter().filter(is_cast);
        let mut others = Vec::from_iter(casts.chain([home]).flat_map(Value::users));
        others.retain(|it| {
            !is_cast(it)
                && *it != store.value()
                && !it
                    .as_instruction()
                    .is_some_and(Instruction::is_lifetime_marker)
        });
        let is_reader = |it: &Value| {
            it.operation() == Some(Opcode::LLVMLoad) && it.ty() == store.operand(0).ty()
        };
        (offset == 0 && others.iter().all(is_reader)).then_some(others)
    }
}

fn uses_of(address: Value<'_>) -> Vec<(Instruction<'_>, Value<'_>)> {
    let users = address
        .users()
        .into_iter()
        .filter_map(Value::as_instruction);
    users.map(|user| (user, address)).collect()
}

/// The parameters of `callee` that get `address` from `call`, if nothing else gives them a value.
fn parameters_for<'m>(
    callee: Function<'m>,
    call: Instruction<'m>,
    address: Value<'m>,
) -> Option<Vec<Value<'m>>> {
    let (arguments, parameters) = (call.as_call()?.arguments(), callee.parameters());
    let is_plain = arguments.len() == parameters.len()
        && (0..parameters.len()).all(|it| callee.by_value(it).is_none());
    let pairs = arguments
        .into_iter()
        .zip(parameters)
        .filter(|it| it.0 == address);
    (is_plain && callee.users().len() == 1 && callee.is_local())
        .then(|| pairs.map(|it| it.1).collect())
}
