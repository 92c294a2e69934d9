//! Loops in which a thread takes every n-th iteration: `schedule(static, 1)`, and the default.
//!
//! The link step gives such a loop no chunks. That of `distribute parallel for` goes over the threads
//! of all teams, which is CUDA's grid-stride loop.

use super::{Count, Iterations, divide};
use crate::collective::fold::Group;
use crate::gpu::Gpu;
use crate::openmp::team::{Team, league_size, team_number};
use crate::openmp::thread_state::ThreadState;
use crate::protocol::{Among, STRIDED_LOOP_WORDS};

/// One of those that take turns.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// Its number.
    pub rank: u64,
    /// How many there are.
    pub size: u64,
}

impl Turn {
    /// That of a thread in `state`.
    #[inline(always)]
    pub fn of_thread<G: Gpu>(state: ThreadState, among: Among) -> Self {
        let team = Team::<G>::innermost(state);
        let (rank, size) = (u64::from(team.rank()), u64::from(team.size()));
        let of_team = || Self::of_team::<G>(state);
        match among {
            Among::TeamThreads => Self { rank, size },
            Among::LeagueThreads => Self {
                rank: of_team().rank * size + rank,
                size: of_team().size * size,
            },
            Among::Teams => of_team(),
        }
    }

    #[inline(always)]
    fn of_team<G: Gpu>(state: ThreadState) -> Self {
        Self {
            rank: team_number::<G>(state).into(),
            size: league_size::<G>().into(),
        }
    }

    /// Whether it has the iteration at offset `span`.
    #[inline(always)]
    pub fn has(self, span: u64) -> bool {
        divide(span, self.size).1 == self.rank
    }
}

/// Whether the caller's team has the iteration at offset `span`, if every team has that many `threads`.
#[inline(always)]
pub fn team_has<G: Gpu>(state: ThreadState, threads: u32, span: u64) -> bool {
    Turn::of_team::<G>(state).has(divide(span, threads.into()).0)
}

/// How a thread steps through a loop.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<C> {
    stride: C,
    /// The index after the loop's last.
    end: C,
}

const _: () = assert!(size_of::<Cursor<u64>>() <= size_of::<[u64; STRIDED_LOOP_WORDS]>());

impl<C: Count> Cursor<C> {
    /// The cursor of `turn`, its first index, and whether that is in the loop. No index of the loop's
    /// type is above `highest`.
    #[inline(always)]
    pub fn begin(iterations: Iterations<C>, turn: Turn, highest: C) -> (Self, C, bool) {
        let Iterations { first, span, .. } = iterations;
        let cursor = Self {
            stride: C::truncate(turn.size.min(highest.into())),
            end: first.wrapping_add(span).wrapping_add(C::ONE),
        };
        let rank = C::truncate(turn.rank);
        let is_inside = (rank.into() == turn.rank) & (rank < span.wrapping_add(C::ONE));
        (cursor, first.wrapping_add(rank), is_inside)
    }

    /// The index after `index`, and whether that is in the loop.
    #[inline(always)]
    pub fn next(self, index: C, highest: C) -> (C, bool) {
        let next = index.wrapping_add(self.stride);
        // Indices count from zero, so a signed one has a bit to spare, and no run lasts long enough
        // to take a 64-bit one around. The others are tested before the step.
        match highest == C::from(u32::MAX) {
            false => (next, next < self.end),
            true => (next, index < self.end - self.stride.min(self.end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use std::vec::Vec;

    proptest! {
        #[test]
        fn a_turn_gets_its_indices_even_at_the_end_of_the_type(
            is_signed: bool,
            below_top in 1u32..100,
            span in 0u32..5000,
            size in prop_oneof![1u64..2000, u64::from(i32::MAX as u32) - 5..1 << 33],
            rank in 0u64..6000,
        ) {
            let highest = if is_signed { i32::MAX as u32 } else { u32::MAX };
            let (first, rank) = (highest - below_top - span, rank % size);
            let iterations = Iterations { first, span, headroom: below_top };
            let (cursor, mut index, mut is_inside) = Cursor::begin(iterations, Turn { rank, size }, highest);
            let mut offsets = Vec::new();
            while is_inside {
                offsets.push(u64::from(index - first));
                (index, is_inside) = cursor.next(index, highest);
            }
            let expected: Vec<_> = (rank..=span.into()).step_by(size as usize).collect();
            prop_assert_eq!(Turn { rank, size }.has(span.into()), expected.last() == Some(&span.into()));
            prop_assert_eq!(offsets, expected);
        }
    }
}
