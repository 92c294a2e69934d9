//! Numbers the chunks of a loop, so that taking one is a 32-bit addition whatever the schedule.

use super::{Chunk, Count, Iterations, divide, statics};

/// The most chunks of one loop. The rest of the range is for threads that ask in vain.
const MAX_TICKETS: u32 = 1 << 31;

/// How chunks follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
enum Shape {
    /// Chunks of one length.
    Even,
    /// One chunk for each of `length` threads.
    Blocks,
    /// Rounds of 2^`shift` chunks, each round taking half of what is left.
    Shrinking,
}

/// Which iterations each ticket of a loop stands for.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Plan<C> {
    /// The ticket of the chunk that has the last iteration.
    pub last_ticket: u32,
    shape: Shape,
    length: C,
    /// The offset of the loop's last iteration.
    pub span: C,
    first: C,
    shift: u32,
}

/// A chunk that a thread is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment<C> {
    /// The bits of its first index.
    pub first: C,
    /// The bits of its last index.
    pub last: C,
    /// Whether it ends the loop.
    pub is_last: bool,
}

impl<C: Count> Plan<C> {
    /// Chunks of `length`. If there would be too many, a ticket stands for several in a row.
    #[inline(always)]
    pub fn even(Iterations { first, span, .. }: Iterations<C>, mut length: C) -> Self {
        let mut last_ticket = divide(span, length).0;
        while last_ticket >= C::from(MAX_TICKETS) {
            (length, last_ticket) = (length << 1, last_ticket >> 1);
        }
        Self {
            last_ticket: last_ticket.into() as u32,
            shape: Shape::Even,
            length,
            span,
            first,
            shift: 0,
        }
    }

    /// The chunks of an unchunked static schedule for `threads`.
    pub fn blocks(iterations: Iterations<C>, threads: u32) -> Self {
        Self {
            last_ticket: iterations.span.min(C::from(threads - 1)).into() as u32,
            shape: Shape::Blocks,
            length: C::from(threads),
            ..Self::even(iterations, iterations.span + C::ONE)
        }
    }

    /// Chunks in proportion to what is left for each of `threads`, down to `length`.
    #[inline(always)]
    pub fn shrinking(
        Iterations { first, span, .. }: Iterations<C>,
        length: C,
        threads: u32,
    ) -> Self {
        let mut plan = Self {
            last_ticket: 0,
            shape: Shape::Shrinking,
            length,
            span,
            first,
            shift: u32::BITS - (threads - 1).leading_zeros(),
        };
        let (rounds, start) = plan.skip_rounds(u32::MAX);
        plan.last_ticket = (rounds << plan.shift) + divide(span - start, length).0.into() as u32;
        plan
    }

    /// The length of the chunks in a round that begins at `start`.
    #[inline(always)]
    fn round_length(&self, start: C) -> C {
        ((self.span - start) >> (self.shift + 1)).max(self.length)
    }

    /// Passes up to `most` rounds, while their chunks are above the least length. Gives how many,
    /// and where they end.
    #[inline(always)]
    fn skip_rounds(&self, most: u32) -> (u32, C) {
        let (mut rounds, mut start) = (0, C::ZERO);
        while rounds < most && self.round_length(start) > self.length {
            (rounds, start) = (rounds + 1, start + (self.round_length(start) << self.shift));
        }
        (rounds, start)
    }

    /// Whether every chunk is one iteration.
    pub fn has_unit_chunks(&self) -> bool {
        self.shape == Shape::Even && self.length == C::ONE
    }

    /// The iterations of a `ticket` that is at most the last.
    #[inline(always)]
    pub fn assignment(&self, ticket: u32) -> Assignment<C> {
        let cut = |start, length| Chunk::cut(start, length, self.span);
        let Chunk { start, end } = match self.shape {
            Shape::Even => cut(C::from(ticket) * self.length, self.length),
            Shape::Blocks => statics::blocked(self.span, ticket, self.length.into() as u32).chunk,
            Shape::Shrinking => {
                let (rounds, start) = self.skip_rounds(ticket >> self.shift);
                let length = self.round_length(start);
                cut(
                    start + C::from(ticket - (rounds << self.shift)) * length,
                    length,
                )
            }
        };
        Assignment {
            first: self.first.wrapping_add(start),
            last: self.first.wrapping_add(end),
            is_last: ticket == self.last_ticket,
        }
    }
}
