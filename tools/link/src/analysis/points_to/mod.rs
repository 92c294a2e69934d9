//! Which locals each value may point to, and which of them other threads may reach.
//!
//! The analysis follows an address wherever its bits go: through memory, calls, integers and floats,
//! whole or in pieces. It tells the fields of a local apart, but neither the calls of a function nor the
//! order of instructions. An address that goes to code which it cannot see has escaped. So has one whose
//! bits are compared or choose an element, as when it is written as text.

mod solver;

use std::collections::BTreeSet;

use devicertl_llvm::{Call, Callee, Function, Instruction, Layout, Module, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use solver::{Constraint, Node, Solver};
pub use solver::{ELSEWHERE, Object};

use super::calls;
use crate::ir::callees::Behaviour;
use crate::ir::calls::{Fork, SLOT_BYTES};
use crate::ir::local::Local;
use crate::ir::marks::{Origin, Tag};
use crate::ir::names::clang;

pub type Objects = BTreeSet<Object>;

/// What the analysis takes the compiler's entry points to do.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// As on the GPU: what the runtime hands to another thread escapes.
    Threads,
    /// As in the source: a construct calls its code, and keeps no address.
    Constructs,
}

/// The result of the analysis.
pub struct PointsTo<'m> {
    pub view: View,
    layout: Layout<'m>,
    solver: Solver,
    /// Each object as it was made, with its address and its function.
    locals: Vec<(Object, Value<'m>, Function<'m>)>,
    nodes: FxHashMap<Value<'m>, Node>,
    /// What calls through a pointer of each type pass at each position.
    passed: FxHashMap<(Type<'m>, usize), Node>,
    escaped: Objects,
}

impl<'m> PointsTo<'m> {
    /// For all of a unit, which has the runtime linked in.
    pub fn of_unit(module: &'m Module<'_>) -> Self {
        Self::of(module, &module.definitions(), View::Threads)
    }

    /// For `functions`, which include all that they call or hand on. The first is called from outside.
    pub fn of(module: &'m Module<'_>, functions: &[Function<'m>], view: View) -> Self {
        let mut analysis = Self {
            view,
            layout: module.layout(),
            solver: Solver::new(),
            locals: Vec::new(),
            nodes: FxHashMap::default(),
            passed: FxHashMap::default(),
            escaped: Objects::from([ELSEWHERE]),
        };
        for (position, &function) in functions.iter().enumerate() {
            let is_open = match view {
                View::Threads => {
                    !function.is_local() || function.users().len() > function.call_sites().len()
                }
                View::Constructs => position == 0 || calls::is_address_taken(function),
            };
            if Behaviour::of_function(function) != Behaviour::Reduce {
                analysis.read_function(function, is_open);
            }
        }
        analysis.solver.solve();
        let escaped = Vec::from_iter(analysis.locals().map(|(object, ..)| object));
        let escaped = escaped.into_iter();
        (analysis.escaped).extend(escaped.filter(|&it| analysis.solver.has_escaped(it)));
        analysis
    }

    /// Each local, with its address and its function. Several may be one object.
    pub fn locals(&self) -> impl Iterator<Item = (Object, Value<'m>, Function<'m>)> {
        let all = self.locals.iter();
        all.map(|&(object, value, function)| (self.solver.find(object), value, function))
    }

    /// The program's locals that are among `objects`.
    pub fn locals_among(&self, module: &'m Module<'_>, objects: &Objects) -> Vec<Local<'m>> {
        let chosen = self.locals().filter(|(it, ..)| objects.contains(it));
        Vec::from_iter(chosen.filter_map(|(_, value, function)| Local::of(module, value, function)))
    }

    /// The objects that `function` has as locals.
    pub fn locals_of(&self, function: Function<'m>) -> Objects {
        let own = self.locals().filter(|&(_, _, owner)| owner == function);
        own.map(|(object, ..)| object).collect()
    }

    /// What `pointer` may point to. One that comes from no address may point anywhere.
    pub fn objects(&self, pointer: Value<'m>) -> Objects {
        let mut objects = self.carried_by(pointer);
        objects.extend(objects.is_empty().then_some(ELSEWHERE));
        objects
    }

    /// The objects whose address `value` may hold.
    pub fn carried_by(&self, value: Value<'m>) -> Objects {
        let pointees = self.nodes.get(&value).map(|&it| self.solver.pointees(it));
        pointees.into_iter().flatten().map(|it| it.0).collect()
    }

    /// The objects whose address is in memory that is no local, or is given to unknown code or to an
    /// atomic instruction, which cannot reach the stack.
    pub fn escaped(&self) -> &Objects {
        &self.escaped
    }

    /// The objects whose address one of `objects` may hold.
    pub fn contents(&self, objects: &Objects) -> Objects {
        let contents = objects.iter().flat_map(|&it| self.solver.contents(it));
        contents.collect()
    }

    /// `objects`, and all whose address can be loaded from them.
    pub fn with_contents(&self, mut objects: Objects) -> Objects {
        let mut pending = Vec::from_iter(objects.iter().copied());
        while let Some(object) = pending.pop() {
            pending.extend((self.solver.contents(object)).filter(|&inner| objects.insert(inner)));
        }
        objects
    }

    /// The objects that are reached at an offset which is known only at run time.
    pub fn indexed(&self) -> Objects {
        self.solver.indexed().collect()
    }

    fn node(&mut self, value: Value<'m>) -> Node {
        if let Some(&node) = self.nodes.get(&value) {
            return node;
        }
        let node = self.solver.add_node();
        self.nodes.insert(value, node);
        if value.is_constant() && !is_number(value) {
            self.flow(node, Solver::UNKNOWN, None);
        }
        node
    }

    /// The node of what `function` returns. No instruction computes with a block, so its entry block
    /// serves as the key.
    fn result(&mut self, function: Function<'m>) -> Node {
        self.node(function.entry().value())
    }

    fn passed(&mut self, signature: Type<'m>, position: usize) -> Node {
        *(self.passed.entry((signature, position))).or_insert_with(|| self.solver.add_node())
    }

    fn add_local(&mut self, value: Value<'m>, function: Function<'m>) {
        // The runtime's locals never move, so none can stand for one that must.
        let is_distinct = (value.as_instruction()).is_some_and(|it| Tag::RuntimeLocal.is_on(it));
        let node = self.node(value);
        let object = self.solver.add_object(node, is_distinct);
        self.locals.push((object, value, function));
    }

    fn flow(&mut self, to: Node, from: Node, shift: Option<i64>) {
        self.solver.require(Constraint::Copy { to, from, shift });
    }

    fn copy(&mut self, to: Value<'m>, from: Value<'m>, shift: Option<i64>) {
        if !is_number(from) {
            let (to, from) = (self.node(to), self.node(from));
            self.flow(to, from, shift);
        }
    }

    fn copy_unknown(&mut self, to: Value<'m>) {
        let to = self.node(to);
        self.flow(to, Solver::UNKNOWN, None);
    }

    fn escape(&mut self, values: impl IntoIterator<Item = Value<'m>>) {
        for value in values.into_iter().filter(|it| !it.is_constant()) {
            let node = self.node(value);
            self.solver.require(Constraint::Escape(node));
        }
    }

    /// Other threads get what is stored at `address`, but not the address.
    fn escape_contents(&mut self, address: Value<'m>) {
        let (to, address, bytes) = (self.solver.add_node(), self.node(address), None);
        self.solver.require(Constraint::Load { to, address, bytes });
        self.solver.require(Constraint::Escape(to));
    }

    /// Copies `bytes` to the address `to` from that of the node `from`.
    fn move_memory(&mut self, to: Value<'m>, from: Node, bytes: Option<i64>) {
        let to = self.node(to);
        self.solver.require(Constraint::Move { to, from, bytes });
    }

    fn size(&self, ty: Type<'_>) -> Option<i64> {
        Some(self.layout.size(ty) as i64)
    }

    fn read_function(&mut self, function: Function<'m>, is_open: bool) {
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            if function.by_value(index).is_some() {
                self.add_local(parameter, function);
                if is_open {
                    self.move_memory(parameter, Solver::UNKNOWN, None);
                }
            } else if is_open {
                self.copy_unknown(parameter);
                let (to, from) = (
                    self.node(parameter),
                    self.passed(function.content_type(), index),
                );
                self.flow(to, from, Some(0));
            }
        }
        for instruction in function.instructions() {
            self.read_instruction(instruction, function);
        }
    }

    fn read_instruction(&mut self, instruction: Instruction<'m>, function: Function<'m>) {
        use Opcode::*;
        let value = instruction.value();
        let operand = |index| instruction.operand(index);
        // Fortran has no way from a number back to a pointer but `transfer`, which keeps the bits together.
        if self.view == View::Threads && Origin::Clang.wrote(function) {
            self.escape(steering_numbers(instruction));
        }
        match instruction.opcode() {
            LLVMAlloca => self.add_local(value, function),
            LLVMCall => self.read_call(value.as_call().expect("a call")),
            LLVMLoad => {
                self.escape(instruction.is_atomic().then(|| operand(0)));
                let (to, address) = (self.node(value), self.node(operand(0)));
                let bytes = self.size(value.ty());
                self.solver.require(Constraint::Load { to, address, bytes });
            }
            LLVMStore => {
                self.escape(instruction.is_atomic().then(|| operand(1)));
                if !is_number(operand(0)) {
                    let (from, address) = (self.node(operand(0)), self.node(operand(1)));
                    let bytes = self.size(operand(0).ty());
                    (self.solver).require(Constraint::Store {
                        from,
                        address,
                        bytes,
                    });
                }
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                self.escape(instruction.operands());
                self.copy_unknown(value);
            }
            // The caller has let its variable arguments escape.
            LLVMVAArg => self.copy_unknown(value),
            LLVMRet => {
                for returned in instruction.operands() {
                    let (to, from) = (self.result(function), self.node(returned));
                    self.flow(to, from, Some(0));
                }
            }
            LLVMGetElementPtr => {
                self.copy(value, operand(0), instruction.constant_offset(self.layout));
                // An offset from null is how LLVM writes some casts of an integer.
                if operand(0).is_zero() {
                    (instruction.operands()).for_each(|index| self.copy(value, index, None));
                }
            }
            LLVMSub if Tag::PointerDifference.is_on(instruction) => {}
            LLVMICmp | LLVMFCmp => {}
            _ if value.ty().is_void() => {}
            LLVMSelect => [1, 2]
                .into_iter()
                .for_each(|it| self.copy(value, operand(it), Some(0))),
            opcode => {
                let keeps_offset = matches!(
                    opcode,
                    LLVMPHI
                        | LLVMBitCast
                        | LLVMAddrSpaceCast
                        | LLVMPtrToInt
                        | LLVMIntToPtr
                        | LLVMFreeze
                        | LLVMExtractValue
                        | LLVMInsertValue
                );
                for operand in instruction.operands() {
                    self.copy(value, operand, keeps_offset.then_some(0));
                }
                if opcode == LLVMIntToPtr {
                    self.copy_unknown(value);
                }
            }
        }
    }

    fn read_call(&mut self, call: Call<'m>) {
        let (value, arguments) = (call.value(), call.arguments());
        match Behaviour::of(call) {
            Behaviour::Defined(callee) => return self.read_direct_call(call, callee),
            Behaviour::Pure => {
                arguments.iter().for_each(|&it| self.copy(value, it, None));
                if value.ty().address_space().is_none() {
                    return;
                }
            }
            Behaviour::Copy => {
                let (from, bytes) = (self.node(arguments[1]), arguments.get(2));
                self.move_memory(arguments[0], from, bytes.and_then(|it| it.as_integer()));
            }
            Behaviour::Fill if !arguments[1].is_constant() => {
                let (from, address) = (self.node(arguments[1]), self.node(arguments[0]));
                let bytes = None;
                (self.solver).require(Constraint::Store {
                    from,
                    address,
                    bytes,
                });
            }
            Behaviour::StartArguments => self.move_memory(arguments[0], Solver::UNKNOWN, None),
            Behaviour::Reduce | Behaviour::CompilerEntry if self.view == View::Constructs => {
                return self.read_construct(call);
            }
            Behaviour::Reduce => {
                self.escape_contents(arguments[0]);
                self.move_memory(arguments[0], Solver::UNKNOWN, None);
            }
            Behaviour::CompilerEntry if let Some(fork) = Fork::of(value) => {
                self.escape_contents(fork.captures());
            }
            Behaviour::CompilerEntry | Behaviour::Instruction | Behaviour::Unseen => {
                // The address escapes anyway. This shows the source's view who writes through it.
                if self.view == View::Constructs && matches!(call.callee(), Callee::Pointer) {
                    for (position, &argument) in arguments.iter().enumerate() {
                        let to = self.passed(call.called_type(), position);
                        let from = self.node(argument);
                        self.flow(to, from, Some(0));
                    }
                }
                self.escape(arguments);
            }
            Behaviour::Register(_) if value.ty().address_space().is_none() => return,
            Behaviour::Fill
            | Behaviour::Hint
            | Behaviour::Register(_)
            | Behaviour::Control
            | Behaviour::Print
            | Behaviour::Heap => {}
        }
        if !value.ty().is_void() {
            self.copy_unknown(value);
        }
    }

    /// A call of an entry point, in the view of the source.
    fn read_construct(&mut self, call: Call<'m>) {
        const TASK_ENTRY: usize = 5;
        let value = call.value();
        if let Some((fork, body)) = Fork::of(value).and_then(|it| Some((it, it.body()?))) {
            let (captures, bytes) = (self.node(fork.captures()), Some(SLOT_BYTES as i64));
            let parameters = body.parameters().into_iter().skip(Fork::FIXED_PARAMETERS);
            for (index, parameter) in (0..).zip(parameters) {
                let (to, address) = (self.node(parameter), self.solver.add_node());
                self.flow(address, captures, Some(index * SLOT_BYTES as i64));
                self.solver.require(Constraint::Load { to, address, bytes });
            }
            return;
        }
        match &*call.target_name() {
            clang::ALLOCATE_SHARED => self.add_local(value, call.function()),
            // A task starts with the address of a block that points to its shared variables.
            "__kmpc_omp_task_alloc" if let Some(entry) = call.operand(TASK_ENTRY).as_function() => {
                self.add_local(value, call.function());
                let (address, bytes) = (self.node(value), Some(SLOT_BYTES as i64));
                let from = self.solver.add_node();
                let block = self.solver.add_object(from, false);
                self.locals.push((block, value, call.function()));
                (self.solver).require(Constraint::Store {
                    from,
                    address,
                    bytes,
                });
                self.copy(entry.parameters()[1], value, Some(0));
            }
            _ if value.ty().address_space().is_some() => self.copy_unknown(value),
            _ => {}
        }
    }

    fn read_direct_call(&mut self, call: Call<'m>, callee: Function<'m>) {
        let parameters = callee.parameters();
        for (index, argument) in call.arguments().into_iter().enumerate() {
            match (parameters.get(index), callee.by_value(index)) {
                (Some(&parameter), Some((ty, _))) => {
                    let from = self.node(argument);
                    self.move_memory(parameter, from, self.size(ty));
                }
                (Some(&parameter), None) => self.copy(parameter, argument, Some(0)),
                // The library's variadic functions print, and what `sprintf` prints can be read back.
                (None, _) if Origin::Runtime.wrote(callee) && !prints_to_memory(callee) => {}
                (None, _) => self.escape([argument]),
            }
        }
        let (to, from) = (self.node(call.value()), self.result(callee));
        self.flow(to, from, Some(0));
    }
}

fn prints_to_memory(function: Function<'_>) -> bool {
    ["sprintf", "snprintf"].contains(&&*function.name())
}

/// The operands of `instruction` whose bits it can hand on in a form that the analysis does not follow.
fn steering_numbers(instruction: Instruction<'_>) -> Vec<Value<'_>> {
    use Opcode::{LLVMFCmp, LLVMGetElementPtr, LLVMICmp};
    let operands = instruction.operands();
    let numbers = operands.filter(|it| it.ty().bits().is_some() || it.ty().is_floating());
    match instruction.opcode() {
        LLVMICmp | LLVMFCmp | LLVMGetElementPtr => numbers.collect(),
        _ if instruction.condition().is_some() => numbers.collect(),
        _ => Vec::new(),
    }
}

/// Whether `value` is a constant that holds no address.
fn is_number(value: Value<'_>) -> bool {
    value.is_constant() && value.as_symbol().is_none() && value.operands().all(is_number)
}
