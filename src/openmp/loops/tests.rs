//! Seeded property tests of the arithmetic that deals out iterations.

use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::fixed::{Share, blocked_for_keeper, cyclic, last_keeper};
use super::plan::Plan;
use super::{Chunk, Iterations, stripes};
use crate::openmp::tasks::split::Split;

/// A loop whose index type ends `headroom` after it. It does not start at zero, which is what lets
/// a short one stand for one that fills its type.
fn iterations(span: u32, headroom: u32) -> Iterations<u32> {
    Iterations {
        first: 1,
        span,
        headroom,
    }
}

fn headroom() -> impl Strategy<Value = u32> {
    prop_oneof![1..200u32, Just(1 << 30)]
}

/// The offsets that the compiler's loop visits. It fails if that loop would overflow its index.
fn walk(share: Share<u32>, iterations: Iterations<u32>) -> Vec<u32> {
    let (Chunk { mut start, mut end }, mut visited) = (share.chunk, Vec::new());
    loop {
        assert!(start <= iterations.span + iterations.headroom, "{share:?}");
        end = end.min(iterations.span);
        if start > end {
            return visited;
        }
        visited.extend(start..=end);
        (start, end) = (start + share.stride, end + share.stride);
    }
}

fn owned(span: u32, is_owned: impl Fn(u32) -> bool) -> Vec<u32> {
    (0..=span).filter(|&offset| is_owned(offset)).collect()
}

/// The offsets of all tickets, in order. The short way to a chunk must agree with the long one.
fn deal(plan: Plan<u32>) -> Vec<u32> {
    let chunks = (0..=plan.last_ticket).map(|ticket| {
        let chunk = plan.chunk(ticket);
        assert!(plan.inner_chunk(ticket).is_none_or(|inner| inner == chunk));
        chunk
    });
    chunks.flat_map(|chunk| chunk.start..=chunk.end).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn chunks_go_round_in_turn(
        span in 0..400u32, headroom in headroom(), length in 1..40u32, size in 1..20u32,
    ) {
        let iterations = iterations(span, headroom);
        for rank in 0..size {
            let expected = owned(span, |offset| offset / length % size == rank);
            match cyclic(iterations, length, rank, size, false) {
                Some(share) => {
                    prop_assert_eq!(share.is_last, expected.contains(&span));
                    prop_assert_eq!(walk(share, iterations), expected);
                }
                None => prop_assert!(length * size > headroom && expected.len() > length as usize),
            }
        }
    }

    #[test]
    fn blocks_are_even_and_the_keeper_has_the_last(span in 0..400u32, size in 1..70u32) {
        let mut all = Vec::new();
        for rank in 0..size {
            let share = blocked_for_keeper(span, rank, size);
            let visited = walk(share, iterations(span, 1));
            prop_assert!((visited.len() as u32).abs_diff((span + 1) / size) <= 1);
            prop_assert_eq!(share.is_last, rank == last_keeper(span, size));
            prop_assert_eq!(share.is_last, visited.contains(&span));
            all.extend(visited);
        }
        all.sort_unstable();
        prop_assert_eq!(all, owned(span, |_| true));
    }

    #[test]
    fn stripes_keep_each_iteration_with_its_team_and_thread(
        span in 0..600u32, headroom in headroom(), length in 1..12u32,
        width in 1..10u32, teams in 1..8u32,
    ) {
        let period = width * teams;
        for (team, rank) in (0..period).map(|thread| (thread / width, thread % width)) {
            let range = stripes::of_team(span, team, width, period.into());
            prop_assert_eq!(range.is_last, span / width % teams == team);
            prop_assert_eq!(range.chunk.start + range.stride, span + 1);

            let mut visited = Vec::new();
            for start in (range.chunk.start..=range.chunk.end).step_by(period as usize) {
                let part = iterations(span - start, headroom);
                let mut is_whole = true;
                let run_again = || is_whole = false;
                let share = stripes::of_thread(part, length, rank, width, period.into(), run_again);
                visited.extend(walk(share, part).iter().map(|offset| start + offset));
                if is_whole {
                    break;
                }
            }
            let is_own = |offset| offset / width % teams == team && offset % width / length == rank;
            prop_assert_eq!(visited, owned(span, is_own));
        }
    }

    #[test]
    fn tickets_cover_a_loop_in_order(span in 0..2000u32, length in 1..50u32, threads in 1..70u32) {
        let all = owned(span, |_| true);
        prop_assert_eq!(&deal(Plan::even(span, length)), &all);
        prop_assert_eq!(&deal(Plan::blocks(span, threads)), &all);
        prop_assert_eq!(&deal(Plan::shrinking(span, length, threads)), &all);
    }

    #[test]
    fn tickets_cover_only_the_stripes(
        span in 0..2000u32, length in 1..50u32, width in 1..40u32, teams in 1..8u32,
    ) {
        let plan = Plan::striped(span, length, width, (width * teams).into());
        prop_assert_eq!(deal(plan), owned(span, |offset| offset % (width * teams) < width));
    }

    #[test]
    fn tickets_of_a_huge_loop_adjoin(
        span in prop_oneof![1 << 31..u64::MAX - 1, Just(u64::MAX - 1)], length in 1..5000u64,
        threads in 1..=1024u32, pick: u32,
    ) {
        for plan in [Plan::even(span, length), Plan::shrinking(span, length, threads)] {
            let ticket = pick % plan.last_ticket;
            prop_assert_eq!(plan.chunk(0).start, 0);
            prop_assert_eq!(plan.chunk(ticket).end + 1, plan.chunk(ticket + 1).start);
            prop_assert_eq!(plan.chunk(plan.last_ticket).end, span);
        }
    }

    #[test]
    fn a_taskloop_is_split_as_its_clauses_say(trips in 1..500u64, clause in 1..60u64) {
        let lengths = |split: Split| split.lengths(trips).collect::<Vec<_>>();
        let [grain, strict, tasks] =
            [Split::Grain(clause), Split::StrictGrain(clause), Split::Tasks(clause)].map(lengths);
        for lengths in [&grain, &strict, &tasks] {
            prop_assert_eq!(lengths.iter().sum::<u64>(), trips);
        }
        prop_assert!(grain.iter().all(|length| (clause.min(trips)..2 * clause).contains(length)));
        prop_assert!(strict.iter().rev().skip(1).all(|&length| length == clause));
        prop_assert_eq!(tasks.len() as u64, clause.min(trips));
    }
}
