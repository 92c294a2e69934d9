//! The accesses that a memory location remembers, and when a new one races with them.
//!
//! A cell keeps the write that gave it its value, and the accesses since then that left the value
//! alone. A *witness* is one of those that is not ordered after the write, and harmless anyway: a
//! strong read that observed it, or a store of the same value. Whoever is ordered after a witness
//! is sure to read that value too.

use super::clock::Time;
use super::order::{Order, Released};
use crate::lanes::{self, Mask};
use crate::program::{Access, Op, Ordering, Pc, Program, Scope};

/// Readers that a cell remembers: enough for every warp of a block in shared memory, or for
/// threads that poll; fewer for the arrays of global memory, where they would cost the most.
const MANY_READERS: usize = 64;
pub const FEW_READERS: usize = 8;

/// An access by some lanes of one warp at one moment. With no lanes it is no access.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub block: u32,
    pub time: Time,
    pub lanes: Mask,
    /// From the top: the instruction's position, 5 bits of warp, 2 of strength, and the mark.
    site: u32,
}

impl Record {
    /// On a reader: it is a witness. On a write: witnesses were forgotten, so any may be assumed.
    const MARK: u32 = 1;

    #[inline]
    pub fn new(order: &Order, warp: usize, lanes: Mask, pc: Pc, scope: Option<Scope>) -> Self {
        let strength = scope.map_or(0, |scope| scope as u32 + 1);
        Self {
            block: order.block,
            time: order.now,
            lanes,
            site: pc << 8 | (warp as u32) << 3 | strength << 1,
        }
    }

    pub fn pc(&self) -> Pc {
        self.site >> 8
    }

    #[inline]
    pub fn warp(&self) -> usize {
        (self.site >> 3 & 31) as usize
    }

    /// 0 for a weak access, 1 for block scope and 2 for device scope.
    #[inline]
    fn strength(&self) -> u32 {
        self.site >> 1 & 3
    }

    #[inline]
    fn is_marked(&self) -> bool {
        self.site & Self::MARK != 0
    }

    /// Morally strong: each is strong, with the other's thread in its scope.
    #[inline]
    fn is_atomic_with(&self, other: &Self) -> bool {
        self.strength().min(other.strength()) > u32::from(self.block != other.block)
    }

    /// What all the lanes' records of one execution of an instruction have in common.
    pub fn instant(&self) -> [u32; 4] {
        [self.block, self.warp() as u32, self.pc(), self.time]
    }

    #[inline]
    pub fn is_by_the_warp_of(&self, other: &Self) -> bool {
        (self.block, self.warp()) == (other.block, other.warp())
    }

    /// Whether this record, if it is the later one, races with all that `other` races with.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.is_by_the_warp_of(other)
            && other.lanes & !self.lanes == 0
            && self.strength() <= other.strength()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    /// A store of the value that was there.
    Rewrite,
}

/// Two accesses that nothing orders, each with only the lanes concerned.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub earlier: Record,
    pub later: Record,
    /// Where in the later access they meet.
    pub byte: u8,
    /// Whether the earlier, and whether the later, is a read.
    reads: [bool; 2],
}

impl Conflict {
    pub fn plain_read(&self) -> Option<&Record> {
        let mut accesses = [&self.earlier, &self.later].into_iter().zip(self.reads);
        accesses.find_map(|(record, reads)| (reads && record.strength() == 0).then_some(record))
    }

    /// The conflict with its read limited to `lanes`, if any of it is left.
    pub fn with_readers(mut self, lanes: Mask) -> Option<Self> {
        let reader = if self.reads[0] {
            &mut self.earlier
        } else {
            &mut self.later
        };
        reader.lanes &= lanes;
        (reader.lanes != 0).then_some(self)
    }
}

/// The block that makes an access.
pub struct Observer<'a> {
    pub order: &'a Order,
    pub program: &'a Program,
    pub is_shared: bool,
    /// Where in the access the current cell starts.
    pub byte: u8,
    pub conflicts: Vec<Conflict>,
}

impl Observer<'_> {
    #[cold]
    fn note_conflict(&mut self, earlier: Record, later: Record) {
        let ops = [earlier, later].map(|record| &self.program.at(record.pc()).op);
        let [a, b] = ops.map(|op| match op {
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, _) => Some(access),
            _ => None,
        });
        // Hardware has no atomics on bytes, so compilers update the word around them. The bytes
        // next to the target get their own values back.
        let around = |word: &Access, part: &Access| word.is_atomic_word && part.size() < 4;
        if !a.zip(b).is_some_and(|(a, b)| around(a, b) || around(b, a)) {
            self.conflicts.push(Conflict {
                earlier,
                later,
                byte: self.byte,
                reads: ops.map(|op| matches!(op, Op::Load(_))),
            });
        }
    }
}

#[derive(Clone, Default)]
struct Overflow {
    /// Oldest first.
    readers: Vec<Record>,
    released: Option<Box<Released>>,
}

#[derive(Clone, Default)]
pub struct Cell {
    write: Record,
    /// The latest reader.
    read: Record,
    overflow: Option<Box<Overflow>>,
}

impl Cell {
    #[inline]
    fn readers(&self) -> impl Iterator<Item = &Record> {
        std::iter::once(&self.read).chain(
            self.overflow
                .iter()
                .flat_map(|overflow| overflow.readers.iter().rev()),
        )
    }

    #[inline(always)]
    pub fn access(&mut self, mut me: Record, mut action: Action, observer: &mut Observer<'_>) {
        if self.write.lanes == 0 {
            // What the location held before the launch may be anything, so equality is luck.
            if action == Action::Rewrite {
                action = Action::Write;
            }
        } else if (!observer.order.is_settled(me.warp(), &self.write)
            || observer.order.is_abandoned(&self.write))
            && self.check_write(&me, action, observer)
        {
            me.site |= Record::MARK;
        }
        if action != Action::Write {
            return self.add_reader(me, observer);
        }
        if self.read.lanes != 0 {
            self.check_readers(&me, observer);
        }
        self.write = Record {
            site: me.site & !Record::MARK,
            ..me
        };
    }

    /// Checks an access against the write, and says whether it is a witness.
    fn check_write(&self, me: &Record, action: Action, observer: &mut Observer<'_>) -> bool {
        let (order, warp, write) = (observer.order, me.warp(), &self.write);
        let mut unordered =
            lanes::each(me.lanes).filter(|&lane| !order.knows_write(warp, lane, write));
        if action == Action::Rewrite || me.is_atomic_with(write) {
            return action != Action::Write && unordered.next().is_some();
        }
        // A store of the same value vouches for what is read, but only an observation orders the
        // write before another.
        let vouches = |witness: &&Record| {
            witness.is_marked() && (action == Action::Read || witness.is_atomic_with(write))
        };
        let is_vouched = |lane| {
            write.is_marked() && (action == Action::Read || write.strength() != 0)
                || self
                    .readers()
                    .filter(vouches)
                    .any(|witness| order.unordered(warp, lane, witness) != witness.lanes)
        };
        let lanes = unordered
            .filter(|&lane| !is_vouched(lane))
            .fold(0, |lanes, lane| lanes | 1 << lane);
        if lanes != 0 {
            observer.note_conflict(*write, Record { lanes, ..*me });
        }
        false
    }

    fn check_readers(&mut self, me: &Record, observer: &mut Observer<'_>) {
        for reader in self.readers().filter(|reader| !me.is_atomic_with(reader)) {
            let lanes = observer
                .order
                .unordered(me.warp(), lanes::first(me.lanes), reader);
            if lanes != 0 {
                observer.note_conflict(Record { lanes, ..*reader }, *me);
            }
        }
        self.read = Record::default();
        if let Some(overflow) = &mut self.overflow {
            overflow.readers.clear();
        }
    }

    #[inline(always)]
    fn add_reader(&mut self, me: Record, observer: &Observer<'_>) {
        let last = &mut self.read;
        if last.lanes == 0 {
            *last = me;
        } else if (last.block, last.time, last.site) == (me.block, me.time, me.site) {
            last.lanes |= me.lanes;
        } else {
            let last = std::mem::replace(last, me);
            let is_implied = me.covers(&last)
                || me.strength() <= last.strength() && observer.order.is_settled(me.warp(), &last);
            if last.is_marked() || !is_implied {
                self.keep_reader(last, observer);
            }
        }
    }

    fn keep_reader(&mut self, reader: Record, observer: &Observer<'_>) {
        let is_polled = self.write.strength() != 0 || reader.is_marked();
        let capacity = if observer.is_shared || is_polled {
            MANY_READERS
        } else {
            FEW_READERS
        };
        let readers = &mut self.overflow.get_or_insert_default().readers;
        readers.push(reader);
        if readers.len() < capacity {
            return;
        }
        let mut index = 0;
        while let Some(reader) = readers.get(index) {
            let is_before_barrier =
                reader.block == observer.order.block && reader.time < observer.order.floor;
            let is_implied = is_before_barrier && self.read.strength() <= reader.strength()
                || readers[index + 1..]
                    .iter()
                    .any(|later| later.covers(reader));
            let is_needed_witness = reader.is_marked()
                && !readers[..index]
                    .iter()
                    .any(|earlier| earlier.is_marked() && earlier.covers(reader));
            if is_implied && !is_needed_witness {
                readers.remove(index);
            } else {
                index += 1;
            }
        }
        if readers.len() > capacity * 3 / 4 {
            // Forgetting a reader can hide a race. Forgetting a witness must not invent one.
            let mut keeps = false;
            readers.retain(|reader| {
                keeps = !keeps;
                self.write.site |= if !keeps && reader.is_marked() {
                    Record::MARK
                } else {
                    0
                };
                keeps
            });
        }
    }

    #[inline]
    pub fn released(&self) -> Option<&Released> {
        self.overflow.as_ref()?.released.as_deref()
    }

    /// Follows a write in the location's release sequence. An update continues it; a store ends it.
    #[inline]
    pub fn publish(
        &mut self,
        order: &mut Order,
        warp: usize,
        lanes: Mask,
        ordering: Ordering,
        is_update: bool,
    ) {
        let is_strong = ordering.scope.is_some();
        if let Some(overflow) = &mut self.overflow
            && !is_update
        {
            overflow
                .released
                .take_if(|released| !(is_strong && order.released_last(warp, lanes, released)));
        }
        if is_strong && order.would_publish(warp, lanes, ordering) {
            let released = self
                .overflow
                .get_or_insert_default()
                .released
                .get_or_insert_default();
            order.publish(warp, lanes, ordering, released);
        }
    }

    /// Enters a plain access that is known to race with none before it.
    pub fn replay(&mut self, record: Record, writes: bool) {
        if writes {
            *self = Self {
                write: record,
                ..Self::default()
            };
        } else if let last = std::mem::replace(&mut self.read, record)
            && last.lanes != 0
            && !record.covers(&last)
        {
            let readers = &mut self.overflow.get_or_insert_default().readers;
            readers.truncate(FEW_READERS - 2);
            readers.push(last);
        }
    }
}
