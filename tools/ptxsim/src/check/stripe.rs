//! Evenly spaced plain accesses by the lanes of a warp, as one record.
//!
//! Most of global memory is only read, or touched by one thread an element. A short log of stripes
//! describes such a page in a fraction of the time and space that its cells would take.

use super::cell::{Action, Record};
use super::shadow::PAGE_BYTES;
use crate::lanes::{self, Mask};

#[derive(Clone, Copy)]
pub struct Stripe {
    record: Record,
    /// Where in the page lane 0's element is or would be.
    origin: i16,
    stride: u8,
    size: u8,
    action: Action,
}

impl Stripe {
    /// The longest stripe within one page that the first lanes of `record` form, and that page.
    /// [`Action::Rewrite`] stands for a store in which any lane left memory as it was.
    #[inline(always)]
    pub fn leading(
        mut record: Record,
        offset: impl Fn(usize) -> usize,
        size: usize,
        action: Action,
    ) -> (usize, Self) {
        let (first, others) = (
            lanes::first(record.lanes),
            record.lanes & (record.lanes - 1),
        );
        let (page, start) = (offset(first) / PAGE_BYTES, offset(first) % PAGE_BYTES);
        let step = offset((first + 1) % lanes::WARP_SIZE).wrapping_sub(offset(first));
        // Stores to one address need the rule for equal values, which only cells know.
        let is_regular =
            others >> first & 2 != 0 && step < PAGE_BYTES && (step != 0 || action == Action::Read);
        let stride = if is_regular { step } else { size };
        let fits = |&lane: &usize| {
            let position = start + (lane - first) * stride;
            position < PAGE_BYTES && offset(lane) == page * PAGE_BYTES + position
        };
        if let Some(misfit) = lanes::each(others).find(|lane| !fits(lane)) {
            record.lanes &= (1 << misfit) - 1;
        }
        let origin = start as i16 - (first * stride) as i16;
        (
            page,
            Self {
                record,
                origin,
                stride: stride as u8,
                size: size as u8,
                action,
            },
        )
    }

    pub fn lanes(&self) -> Mask {
        self.record.lanes
    }

    pub fn size(&self) -> usize {
        self.size.into()
    }

    pub fn writes(&self) -> bool {
        self.action != Action::Read
    }

    fn offset(&self, lane: usize) -> usize {
        (i32::from(self.origin) + i32::from(self.stride) * lane as i32) as usize
    }

    fn has_the_layout_of(&self, other: &Self) -> bool {
        (self.origin, self.stride, self.size) == (other.origin, other.stride, other.size)
    }

    fn is_apart_from(&self, other: &Self) -> bool {
        let end = |stripe: &Self| stripe.offset(stripe.lanes().ilog2() as usize) + stripe.size();
        let start = |stripe: &Self| stripe.offset(lanes::first(stripe.lanes()));
        // Fields of an array of structures interleave without touching.
        let interleaves = || {
            let phase =
                i32::from(self.origin - other.origin).rem_euclid(self.stride.into()) as usize;
            phase >= other.size() && phase + self.size() <= self.stride.into()
        };
        end(self) <= start(other)
            || end(other) <= start(self)
            || self.stride == other.stride && self.stride != 0 && interleaves()
    }

    /// Whether this can follow `earlier` in a log: no byte passes from one thread to another, and
    /// it is certain which write each byte's value is from.
    #[inline]
    pub fn may_follow(&self, earlier: &Self) -> bool {
        if !self.writes() && !earlier.writes() || self.is_apart_from(earlier) {
            return true;
        }
        let same_threads = self.record.is_by_the_warp_of(&earlier.record)
            && self.has_the_layout_of(earlier)
            && self.stride != 0;
        same_threads && !(self.action == Action::Rewrite && earlier.writes())
    }

    /// Whether `earlier` tells nothing that this does not.
    #[inline]
    pub fn supersedes(&self, earlier: &Self) -> bool {
        self.has_the_layout_of(earlier)
            && self.record.covers(&earlier.record)
            && (self.writes() || !earlier.writes())
    }

    pub fn rereads(&self, earlier: &Self) -> bool {
        !self.writes()
            && !earlier.writes()
            && self.has_the_layout_of(earlier)
            && (self.stride == 0 || earlier.lanes() & !self.lanes() == 0)
    }

    /// The offset in the page and the record of each element.
    pub fn elements(&self) -> impl Iterator<Item = (usize, Record)> {
        let leaders = if self.stride == 0 {
            1 << lanes::first(self.lanes())
        } else {
            self.lanes()
        };
        lanes::each(leaders).map(|lane| {
            let mut record = self.record;
            if self.stride != 0 {
                record.lanes = 1 << lane;
            }
            (self.offset(lane), record)
        })
    }
}
