//! Divergence, reconvergence, calls and counts.

use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::support::{PROLOGUE, Test, cases};

const FUEL: u32 = 40;

/// Each block mixes its number into a state, and a bit of the state picks one of its two targets.
/// A target past the last block is the end.
fn graph_ptx(graph: &[[usize; 2]]) -> String {
    let label = |target: usize| format!("L{}", target.min(graph.len()));
    let block = |(index, &[odd, even]): (usize, &[usize; 2])| {
        let otherwise = if even == index + 1 {
            String::new()
        } else {
            format!("bra {};", label(even))
        };
        format!(
            "L{index}: mad.lo.u32 %r0, %r0, 1664525, {index}; sub.u32 %r1, %r1, 1;
             setp.eq.u32 %p0, %r1, 0; @%p0 bra {};
             and.b32 %r2, %r0, 0x10000; setp.ne.u32 %p0, %r2, 0; @%p0 bra {}; {otherwise}\n",
            label(usize::MAX),
            label(odd)
        )
    };
    let blocks: String = graph.iter().enumerate().map(block).collect();
    format!("mov.u32 %r1, {FUEL}; {blocks} {}:", label(usize::MAX))
}

fn walk(graph: &[[usize; 2]], mut state: u32) -> u32 {
    let mut block = 0;
    for _ in 0..FUEL {
        let Some(targets) = graph.get(block) else {
            break;
        };
        state = state.wrapping_mul(1_664_525).wrapping_add(block as u32);
        block = targets[usize::from(state & 0x10000 == 0)];
    }
    state
}

fn graph() -> impl Strategy<Value = Vec<[usize; 2]>> {
    (1..12usize).prop_flat_map(|blocks| prop::collection::vec([0..=blocks, 0..=blocks], blocks))
}

proptest! {
    #![proptest_config(cases(300))]

    /// The graphs have loops with several entries and exits. The lanes call one from two places.
    #[test]
    fn any_control_flow_runs_right_and_reconverges(outer in graph(), inner in graph(), seed in 0..8u64) {
        let function = format!(
            ".func (.reg .b32 %r0) walk(.reg .b32 %state) {{ .reg .b32 %r1, %r2; .reg .pred %p0; mov.b32 %r0, %state; {} ret; }}",
            graph_ptx(&inner)
        );
        let body = format!(
            "mov.u32 %r0, %t; {}
             setp.lt.u32 %p1, %t, 11; @%p1 call (%r0), walk, (%r0); @!%p1 call (%r0), walk, (%t);
             activemask.b32 %r3; st.v2.u32 [%mine], {{%r0, %r3}};",
            graph_ptx(&outer)
        );
        let data = Test::plain(1, 40).seed(seed).declare(&function).passes(&body).data;
        for thread in 0..40 {
            let state = walk(&inner, if thread < 11 { walk(&outer, thread) } else { thread });
            let together: u64 = if thread < 32 { 0xffff_ffff } else { 0xff };
            prop_assert_eq!(data[thread as usize], together << 32 | u64::from(state));
        }
    }
}

#[test]
fn lanes_rejoin_although_the_text_puts_one_side_last() {
    let body = "setp.lt.u32 %p0, %t, 8; @%p0 bra LATE;
                add.u32 %r0, %t, 1;
          JOIN: st.u32 [%mine], %r0; ret;
          LATE: add.u32 %r0, %t, 2; bra JOIN;";
    let stats = Test::plain(1, 32).passes(body).stats;
    assert_eq!(stats.warp_instructions, PROLOGUE + 7);
    assert_eq!(stats.thread_instructions, (PROLOGUE + 4) * 32 + 24 + 2 * 8);
}

#[test]
fn lanes_that_continue_early_wait_for_the_pass_to_end() {
    let body = "mov.u32 %r0, 0; mov.u32 %r2, -1;
          HEAD: activemask.b32 %r1; and.b32 %r2, %r2, %r1;
                add.u32 %r0, %r0, 1; setp.eq.u32 %p0, %r0, 40; @%p0 bra END;
                setp.lt.u32 %p0, %t, %r0; @%p0 bra HEAD;
                add.u32 %r3, %r3, 1; bra HEAD;
           END: st.u32 [%mine], %r2;";
    assert_eq!(
        Test::plain(1, 32).passes(body).data[..32],
        [0xffff_ffff; 32]
    );
}

#[test]
fn recursion_keeps_each_lanes_registers_and_stack_apart() {
    let triangle = ".func (.param .b32 sum) triangle(.param .b32 n) {
            .local .b32 saved; .reg .b32 %n, %rest; .reg .pred %done;
            ld.param.b32 %n, [n]; st.local.b32 [saved], %n; mov.b32 %rest, 0;
            setp.eq.u32 %done, %n, 0; @%done bra OUT;
            sub.u32 %n, %n, 1;
            { .param .b32 a; .param .b32 r; st.param.b32 [a], %n; call (r), triangle, (a); ld.param.b32 %rest, [r]; }
       OUT: ld.local.b32 %n, [saved]; add.u32 %n, %n, %rest; st.param.b32 [sum], %n; }";
    for test in [Test::plain(1, 40), Test::checked(1, 40)] {
        let data = test
            .declare(triangle)
            .passes("call (%r0), triangle, (%t); st.u32 [%mine], %r0;")
            .data;
        assert!((0..40).all(|n| data[n as usize] == n * (n + 1) / 2));
    }
}

#[test]
fn statistics_count_what_they_say() {
    let heap =
        ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);";
    let body = "bar.sync 0; membar.gl; red.add.u32 [%data], 1;
                setp.lt.u32 %p0, %t, 3; @%p0 call (%d0), malloc, (8); @%p0 call free, (%d0);";
    let stats = Test::plain(5, 70).declare(heap).passes(body).stats;
    assert_eq!(stats.warp_instructions, 15 * (PROLOGUE + 6));
    assert_eq!(
        (
            stats.barriers,
            stats.fences,
            stats.atomics,
            stats.heap_calls
        ),
        (15, 15, 350, 30)
    );
}

#[test]
fn a_seed_fixes_the_order_and_seeds_differ() {
    let tickets = |blocks, threads, seed| {
        let test = Test::plain(blocks, threads)
            .seed(seed)
            .declare(".global .u32 next;");
        let finished = test.passes("atom.add.u32 %r0, [next], 1; st.u32 [%mine], %r0;");
        (finished.data, finished.stats)
    };
    assert_eq!(tickets(9, 70, 5), tickets(9, 70, 5));
    assert!(tickets(9, 70, 0).0.is_sorted());
    // The lanes of a warp, the warps of a block and the blocks of a grid.
    for (blocks, threads, unit) in [(1, 32, 1), (1, 128, 32), (30, 1, 1)] {
        let first = |seed| {
            tickets(blocks, threads, seed)
                .0
                .iter()
                .position(|&ticket| ticket == 0)
                .unwrap()
                / unit
        };
        assert!((0..20).map(first).collect::<BTreeSet<_>>().len() >= 3);
    }
}

#[test]
fn shared_and_local_memory_start_as_garbage() {
    let body = ".local .b64 own; ld.shared.u32 %r0, [common]; ld.local.u32 %r1, [own];
                st.v2.u32 [%mine], {%r0, %r1}; st.shared.u32 [common], 0; st.local.u32 [own], 0;";
    let data = Test::plain(64, 1)
        .declare(".shared .u32 common;")
        .passes(body)
        .data;
    assert!(data.iter().all(|word| !word.to_le_bytes().contains(&0)));
}

#[test]
fn printf_formats_as_c_does() {
    let text: Vec<_> = b"%5d|%-4s|%#llx|%.*f|%hhu|%c|%%|%y\n\0"
        .iter()
        .map(u8::to_string)
        .collect();
    let declarations = format!(
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
         .global .b8 format[] = {{{}}}; .global .b8 word[3] = {{111, 107}};
         .global .u64 values[] = {{0xfffffffe, generic(word), 255, 2, 0x4004000000000000, 0x4100000101}};",
        text.join(",")
    );
    let body = "mov.u64 %d0, format; mov.u64 %d1, values; call (%r0), vprintf, (%d0, %d1); st.u32 [%mine], %r0;";
    let finished = Test::checked(1, 1).declare(&declarations).passes(body);
    assert_eq!(
        (finished.output.as_str(), finished.data[0]),
        ("   -2|ok  |0xff|2.50|1|A|%|%y\n", 7)
    );
}
