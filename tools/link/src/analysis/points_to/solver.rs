//! Solves the constraints of the points-to analysis. It knows nothing of IR.
//!
//! A set that grows past a small size has its objects merged into one, which stands for all of them
//! from then on. That loses precision and never an address, and it keeps the time close to linear.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

/// A local, several that have been merged, or [`ELSEWHERE`].
pub type Object = usize;
/// All memory that is no local, and every local that has escaped.
pub const ELSEWHERE: Object = 0;
/// The number of a set of pointees.
pub type Node = usize;
/// Nothing stands for any number.
pub type Bytes = Option<i64>;

/// An object, and an offset in it.
type Pointee = (Object, Bytes);
/// The first offset and the one after the last. Nothing stands for all of an object.
type Span = Option<(i64, i64)>;

/// A pointer that steps through an array would otherwise gain offsets without end.
const MOST_OFFSETS: usize = 8;
const MOST_OBJECTS: usize = 16;
const MOST_CONTENTS: usize = 96;

/// How an instruction passes addresses on. A value holds an address if any of its bits may come from one.
#[derive(Clone, Copy, Debug)]
pub enum Constraint {
    Copy {
        to: Node,
        from: Node,
        shift: Bytes,
    },
    Load {
        to: Node,
        address: Node,
        bytes: Bytes,
    },
    Store {
        from: Node,
        address: Node,
        bytes: Bytes,
    },
    /// Copies memory.
    Move {
        to: Node,
        from: Node,
        bytes: Bytes,
    },
    Escape(Node),
}

#[derive(Default)]
struct Memory {
    /// Which of its bytes may hold a part of which address.
    contents: Vec<(Span, Pointee)>,
    has_escaped: bool,
    /// Whether it must never be merged with another.
    is_distinct: bool,
    /// The constraints that have read it.
    readers: FxHashSet<usize>,
}

#[derive(Default)]
pub struct Solver {
    sets: Vec<Vec<Pointee>>,
    /// For each node, the constraints that read it.
    users: Vec<Vec<usize>>,
    memory: Vec<Memory>,
    /// For each object, the one that it has been merged into, or itself.
    parents: Vec<Object>,
    constraints: Vec<Constraint>,
    pending: VecDeque<usize>,
    is_pending: Vec<bool>,
}

impl Solver {
    /// Always holds [`ELSEWHERE`].
    pub const UNKNOWN: Node = 0;

    pub fn new() -> Self {
        let mut solver = Self::default();
        let unknown = solver.add_node();
        solver.add_object(unknown, true);
        solver.memory[ELSEWHERE].has_escaped = true;
        solver
    }

    pub fn add_node(&mut self) -> Node {
        self.sets.push(Vec::new());
        self.users.push(Vec::new());
        self.sets.len() - 1
    }

    /// Makes a new object, whose address `node` holds.
    pub fn add_object(&mut self, node: Node, is_distinct: bool) -> Object {
        let object = self.memory.len();
        self.parents.push(object);
        self.memory.push(Memory {
            is_distinct,
            ..Memory::default()
        });
        self.add(node, (object, Some(0)));
        object
    }

    pub fn require(&mut self, constraint: Constraint) {
        let number = self.constraints.len();
        let read = match constraint {
            Constraint::Copy { from, .. } | Constraint::Escape(from) => [from; 2],
            Constraint::Load { address, .. } => [address; 2],
            Constraint::Store { from, address, .. } => [from, address],
            Constraint::Move { to, from, .. } => [to, from],
        };
        self.users[read[0]].push(number);
        self.users[read[1]].extend((read[0] != read[1]).then_some(number));
        self.constraints.push(constraint);
        self.is_pending.push(true);
        self.pending.push_back(number);
    }

    pub fn solve(&mut self) {
        while let Some(number) = self.pending.pop_front() {
            self.is_pending[number] = false;
            self.apply(number);
        }
    }

    /// The object that stands for `object`.
    pub fn find(&self, mut object: Object) -> Object {
        while self.parents[object] != object {
            object = self.parents[object];
        }
        object
    }

    /// What `node` may point to.
    pub fn pointees(&self, node: Node) -> Vec<Pointee> {
        let pointees = self.sets[node].iter();
        Vec::from_iter(pointees.map(|&(object, offset)| (self.find(object), offset)))
    }

    /// The objects whose address `object` may hold.
    pub fn contents(&self, object: Object) -> impl Iterator<Item = Object> {
        let contents = self.memory[self.find(object)].contents.iter();
        contents.map(|&(_, (inner, _))| self.find(inner))
    }

    pub fn has_escaped(&self, object: Object) -> bool {
        self.memory[self.find(object)].has_escaped
    }

    /// The objects that some node points into at an offset which is not known.
    pub fn indexed(&self) -> impl Iterator<Item = Object> {
        let pointees = self.sets.iter().flatten();
        let indexed = pointees.filter(|(_, offset)| offset.is_none());
        indexed.map(|&(object, _)| self.find(object))
    }

    fn apply(&mut self, number: usize) {
        let sum = |left: Bytes, right: Bytes| left?.checked_add(right?);
        let span = |offset: Bytes, bytes: Bytes| offset.zip(sum(offset, bytes));
        match self.constraints[number] {
            Constraint::Copy { to, from, shift } => {
                for (object, offset) in self.pointees(from) {
                    self.add(to, (object, sum(offset, shift)));
                }
            }
            Constraint::Load { to, address, bytes } => {
                for (object, offset) in self.pointees(address) {
                    for (_, pointee) in self.read(number, object, span(offset, bytes)) {
                        self.add(to, pointee);
                    }
                }
            }
            Constraint::Store {
                from,
                address,
                bytes,
            } => {
                for (object, offset) in self.pointees(address) {
                    for pointee in self.pointees(from) {
                        self.write(object, span(offset, bytes), pointee);
                    }
                }
            }
            Constraint::Move { to, from, bytes } => {
                for (source, start) in self.pointees(from) {
                    for (part, pointee) in self.read(number, source, span(start, bytes)) {
                        for (object, offset) in self.pointees(to) {
                            let shifted = || {
                                let shift = offset?.checked_sub(start?);
                                sum(Some(part?.0), shift).zip(sum(Some(part?.1), shift))
                            };
                            self.write(object, shifted().or(span(offset, bytes)), pointee);
                        }
                    }
                }
            }
            Constraint::Escape(node) => {
                for (object, _) in self.pointees(node) {
                    self.escape(object);
                }
            }
        }
    }

    fn wake(&mut self, constraints: impl IntoIterator<Item = usize>) {
        for number in constraints {
            if !std::mem::replace(&mut self.is_pending[number], true) {
                self.pending.push_back(number);
            }
        }
    }

    /// Has the constraints that have read `object` read it again.
    fn wake_readers(&mut self, object: Object) {
        let mut readers = Vec::from_iter(std::mem::take(&mut self.memory[object].readers));
        readers.sort_unstable();
        self.wake(readers);
    }

    fn add(&mut self, node: Node, (object, offset): Pointee) {
        let object = self.find(object);
        let mut set = self.pointees(node);
        let offset = offset.filter(|_| object != ELSEWHERE);
        if set.contains(&(object, None)) || set.contains(&(object, offset)) {
            return;
        }
        set.sort_unstable();
        set.dedup();
        let offsets = set.iter().filter(|known| known.0 == object).count();
        let offset = offset.filter(|_| offsets < MOST_OFFSETS);
        set.retain(|known| known.0 != object || offset.is_some());
        set.push((object, offset));
        let objects = Vec::from_iter(set.iter().map(|&(object, _)| object));
        self.sets[node] = set;
        self.wake(self.users[node].clone());
        self.merge_if_above(MOST_OBJECTS, objects);
    }

    /// What the bytes of `object` in `span` may hold, for the constraint `reader`.
    fn read(&mut self, reader: usize, object: Object, span: Span) -> Vec<(Span, Pointee)> {
        let object = self.find(object);
        let memory = &mut self.memory[object];
        if object != ELSEWHERE {
            memory.readers.insert(reader);
        }
        let overlap = |&(held, pointee): &(Span, Pointee)| match (held, span) {
            (Some(held), Some(read)) => {
                let (start, end) = (held.0.max(read.0), held.1.min(read.1));
                (start < end).then_some((Some((start, end)), pointee))
            }
            _ => Some((span, pointee)),
        };
        let foreign = memory.has_escaped.then_some((span, (ELSEWHERE, None)));
        (memory.contents.iter().filter_map(overlap).chain(foreign)).collect()
    }

    fn write(&mut self, object: Object, span: Span, (inner, offset): Pointee) {
        let (object, inner) = (self.find(object), self.find(inner));
        if self.memory[object].has_escaped {
            self.escape(inner);
        }
        let covers = |&(held, (known, at)): &(Span, Pointee)| {
            let within = |held: (i64, i64)| span.is_some_and(|it| held.0 <= it.0 && it.1 <= held.1);
            held.is_none_or(within) && self.find(known) == inner && (at.is_none() || at == offset)
        };
        if object == ELSEWHERE || self.memory[object].contents.iter().any(covers) {
            return;
        }
        self.memory[object].contents.push((span, (inner, offset)));
        self.wake_readers(object);
        if self.memory[object].contents.len() > MOST_CONTENTS {
            self.forget_places(object);
        }
    }

    /// Forgets where in `object` each address lies.
    fn forget_places(&mut self, object: Object) {
        let mut objects = Vec::from_iter(self.contents(object));
        objects.sort_unstable();
        objects.dedup();
        let anywhere = objects.iter().map(|&inner| (None, (inner, None)));
        self.memory[object].contents = anywhere.collect();
        self.merge_if_above(MOST_OBJECTS, objects);
    }

    fn escape(&mut self, object: Object) {
        let mut pending = vec![object];
        while let Some(object) = pending.pop() {
            let object = self.find(object);
            if !std::mem::replace(&mut self.memory[object].has_escaped, true) {
                pending.extend(self.contents(object));
                self.wake_readers(object);
            }
        }
    }

    fn merge_if_above(&mut self, most: usize, mut objects: Vec<Object>) {
        objects.retain(|&object| !self.memory[object].is_distinct);
        objects.sort_unstable();
        objects.dedup();
        if objects.len() > most {
            objects[1..]
                .iter()
                .for_each(|&it| self.merge(objects[0], it));
        }
    }

    fn merge(&mut self, left: Object, right: Object) {
        let (left, right) = (self.find(left), self.find(right));
        if left == right {
            return;
        }
        // The earlier one stays, so that a growing group keeps its readers and its chains stay short.
        let (kept, gone) = (left.min(right), left.max(right));
        self.wake_readers(gone);
        let merged = std::mem::take(&mut self.memory[gone]);
        self.parents[gone] = kept;
        if merged.has_escaped {
            self.escape(kept);
        }
        for (span, pointee) in merged.contents {
            self.write(kept, span, pointee);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    const OBJECTS: usize = 40;
    const NODES: usize = OBJECTS + 8;

    fn constraint() -> impl Strategy<Value = Constraint> {
        // The last few nodes gather many addresses, so that objects get merged.
        let (node, hub) = (1..=NODES, OBJECTS + 1..=NODES);
        (0..12, hub, node, -8i64..16, 1i64..9).prop_map(|(kind, to, from, shift, bytes)| {
            let (shift, bytes) = (Some(shift), Some(bytes));
            match kind {
                0..7 => Constraint::Copy { to, from, shift },
                7 => Constraint::Load {
                    to,
                    address: from,
                    bytes,
                },
                8 | 9 => Constraint::Store {
                    from: to,
                    address: from,
                    bytes,
                },
                _ => Constraint::Move { to, from, bytes },
            }
        })
    }

    proptest! {
        /// Runs the constraints as a program, with a set of addresses for each byte of memory.
        #[test]
        fn no_run_reaches_an_address_that_the_solution_lacks(
            constraints in prop::collection::vec(constraint(), 1..120),
            escaping in 1..=NODES,
        ) {
            let mut solver = Solver::new();
            let mut values = vec![BTreeSet::new(); NODES + 1];
            for (node, value) in values.iter_mut().enumerate().skip(1) {
                solver.add_node();
                value.extend((node <= OBJECTS).then(|| (solver.add_object(node, false), 0i64)));
            }
            constraints.iter().for_each(|&each| solver.require(each));
            solver.require(Constraint::Escape(escaping));
            solver.solve();

            let mut memory: BTreeMap<(Object, i64), BTreeSet<(Object, i64)>> = BTreeMap::new();
            for &constraint in &constraints {
                let some = |node: Node| Vec::from_iter(values[node].iter().copied().take(20));
                match constraint {
                    Constraint::Copy { to, from, shift } => {
                        let moved = some(from).into_iter().map(|(it, at)| (it, at + shift.unwrap()));
                        values[to].extend(moved);
                    }
                    Constraint::Load { to, address, bytes } => for (object, at) in some(address) {
                        let held = memory.range((object, at)..(object, at + bytes.unwrap()));
                        values[to].extend(held.flat_map(|(_, held)| held));
                    },
                    Constraint::Store { from, address, bytes } => for (object, at) in some(address) {
                        for byte in at..at + bytes.unwrap() {
                            memory.entry((object, byte)).or_default().extend(some(from));
                        }
                    },
                    Constraint::Move { to, from, bytes } => for (source, target) in some(from).into_iter().zip(some(to)) {
                        for byte in 0..bytes.unwrap() {
                            let held = memory.get(&(source.0, source.1 + byte)).cloned();
                            memory.entry((target.0, target.1 + byte)).or_default().extend(held.into_iter().flatten());
                        }
                    },
                    Constraint::Escape(_) => {}
                }
            }
            for (node, value) in values.iter().enumerate() {
                let known = solver.pointees(node);
                for &(object, at) in value {
                    let object = solver.find(object);
                    prop_assert!(known.contains(&(object, None)) || known.contains(&(object, Some(at))));
                    prop_assert!(node != escaping || solver.has_escaped(object));
                }
            }
            for (&(holder, _), held) in memory.iter().filter(|(place, _)| solver.has_escaped(place.0)) {
                prop_assert!(held.iter().all(|&(inner, _)| solver.has_escaped(inner)), "in {holder}");
            }
        }
    }
}
