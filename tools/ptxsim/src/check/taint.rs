//! Which bits of a value are undefined, and where they came from.

use std::ops::Range;

use crate::lanes::{self, Mask, WARP_SIZE};
use crate::program::Pc;
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Source {
    /// Shared memory that nothing wrote, with the load that first read it.
    Unwritten(Option<Pc>),
    /// An allocation that nothing wrote at this address, with the load that first read it.
    Fresh(u64, Option<Pc>),
    /// A shuffle from a lane that took no part.
    Absent(Pc),
    /// The destination of an asynchronous copy that its thread has not waited for.
    InFlight(Pc),
}

#[derive(Clone, Copy)]
pub struct Taint {
    pub bits: u64,
    /// It passed through arithmetic, so it is no longer a mere copy.
    pub computed: bool,
    pub source: Source,
}

impl Taint {
    pub const UNWRITTEN: Self = Self {
        bits: u64::MAX,
        computed: false,
        source: Source::Unwritten(None),
    };
    pub const CLEAN: Self = Self {
        bits: 0,
        ..Self::UNWRITTEN
    };

    /// What the load at `pc` gets from bit `position` of this word.
    #[inline]
    pub fn field(self, position: u32, ty: Type, pc: Pc) -> Self {
        let source = match self.source {
            Source::Unwritten(None) => Source::Unwritten(Some(pc)),
            Source::Fresh(word, None) => Source::Fresh(word + u64::from(position / 8), Some(pc)),
            other => other,
        };
        Self {
            bits: ty.extender()(self.bits >> position),
            source,
            ..self
        }
    }

    /// This word after a store at bit `position`.
    #[inline]
    pub fn with_field(self, position: u32, ty: Type, value: Self) -> Self {
        let (kept, stored) = (
            self.bits & !(ty.mask() << position),
            (value.bits & ty.mask()) << position,
        );
        match (kept, stored) {
            (_, 0) => Self { bits: kept, ..self },
            (0, _) => Self {
                bits: stored,
                ..value
            },
            // One flag serves the word, and must not turn a copy of padding into a use.
            _ => Self {
                bits: kept | stored,
                computed: self.computed && value.computed,
                ..value
            },
        }
    }
}

#[derive(Default)]
struct TaintRow {
    tainted: Mask,
    /// Meaningful only in the tainted lanes.
    details: Option<Box<[Taint; WARP_SIZE]>>,
}

/// The taint of a warp's registers or stacks. It is empty until there is any.
#[derive(Default)]
pub struct TaintRows(Vec<TaintRow>);

impl TaintRows {
    #[inline]
    pub fn is_clean(&self) -> bool {
        self.0.is_empty()
    }

    pub fn reset(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn lanes(&self, row: usize) -> Mask {
        self.0.get(row).map_or(0, |row| row.tainted)
    }

    #[inline]
    pub fn get(&self, row: usize, lane: usize) -> Taint {
        match self.0.get(row) {
            Some(TaintRow {
                tainted,
                details: Some(details),
            }) if lanes::contains(*tainted, lane) => details[lane],
            _ => Taint::CLEAN,
        }
    }

    #[inline]
    pub fn set(&mut self, row: usize, lane: usize, taint: Taint) {
        if taint.bits == 0 {
            return self.clear(row..row + 1, 1 << lane);
        }
        if self.0.len() <= row {
            self.0.resize_with(row + 1, TaintRow::default);
        }
        let row = &mut self.0[row];
        row.tainted |= 1 << lane;
        row.details
            .get_or_insert_with(|| Box::new([Taint::CLEAN; WARP_SIZE]))[lane] = taint;
    }

    #[inline]
    pub fn clear(&mut self, rows: Range<usize>, lanes: Mask) {
        self.0
            .iter_mut()
            .take(rows.end)
            .skip(rows.start)
            .for_each(|row| row.tainted &= !lanes);
    }

    #[inline]
    pub fn copy(&mut self, from: usize, to: usize, lanes: Mask) {
        self.clear(to..to + 1, lanes);
        for lane in lanes::each(self.lanes(from) & lanes) {
            self.set(to, lane, self.get(from, lane));
        }
    }
}
