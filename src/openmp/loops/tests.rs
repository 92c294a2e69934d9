//! Seeded property tests of the arithmetic that hands out iterations.

use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::plan::Plan;
use super::statics::{Share, blocked_for_owner, cyclic, one_turn};
use super::{Chunk, Iterations, default_owner};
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

/// The offsets of all tickets, in order.
fn offsets(plan: Plan<u32>) -> Vec<u32> {
    let chunks = (0..=plan.last_ticket).map(|ticket| plan.assignment(ticket));
    chunks
        .flat_map(|chunk| chunk.first - 1..chunk.last)
        .collect()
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
            match cyclic(iterations, length, rank, size) {
                Some(share) => {
                    prop_assert_eq!(share.is_last, expected.contains(&span));
                    prop_assert_eq!(walk(share, iterations), expected);
                }
                None => prop_assert!(length * size > headroom && expected.len() > length as usize),
            }
        }
    }

    #[test]
    fn blocks_are_even_and_the_last_goes_to_its_owner(span in 0..400u32, size in 1..70u32) {
        let mut all = Vec::new();
        for rank in 0..size {
            let share = blocked_for_owner(span, rank, size);
            let visited = walk(share, iterations(span, 1));
            prop_assert!((visited.len() as u32).abs_diff((span + 1) / size) <= 1);
            prop_assert_eq!(share.is_last, rank == default_owner(span, size));
            prop_assert_eq!(share.is_last, visited.contains(&span));
            all.extend(visited);
        }
        all.sort_unstable();
        prop_assert_eq!(all, owned(span, |_| true));
    }

    #[test]
    fn one_turn_ends_before_a_later_bound(
        span in 0..100u32, beyond in 0..100u32, length in 1..12u32, rank in 0..120u32,
    ) {
        let visited = walk(one_turn(span, length, rank, span + beyond), iterations(span + beyond, 1));
        prop_assert_eq!(visited, owned(span, |offset| offset / length == rank));
    }

    #[test]
    fn tickets_cover_a_loop_in_order(span in 0..2000u32, length in 1..50u32, threads in 1..70u32) {
        let (all, iterations) = (owned(span, |_| true), iterations(span, 1));
        prop_assert_eq!(&offsets(Plan::even(iterations, length)), &all);
        prop_assert_eq!(&offsets(Plan::blocks(iterations, threads)), &all);
        prop_assert_eq!(&offsets(Plan::shrinking(iterations, length, threads)), &all);
    }

    #[test]
    fn tickets_of_a_huge_loop_adjoin(
        span in prop_oneof![1 << 31..u64::MAX - 1, Just(u64::MAX - 1)], length in 1..5000u64,
        threads in 1..=1024u32, pick: u32,
    ) {
        let iterations = Iterations { first: 0, span, headroom: 1 };
        for plan in [Plan::even(iterations, length), Plan::shrinking(iterations, length, threads)] {
            let ticket = pick % plan.last_ticket;
            prop_assert_eq!(plan.assignment(0).first, 0);
            prop_assert_eq!(plan.assignment(ticket).last + 1, plan.assignment(ticket + 1).first);
            prop_assert_eq!(plan.assignment(plan.last_ticket).last, span);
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
