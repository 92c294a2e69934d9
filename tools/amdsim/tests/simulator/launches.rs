//! Loading, the start of waves, barriers, seeds and counts.

use std::collections::BTreeSet;

use amdsim::{Chip, Dispatch, Occupancy, Options, ReportKind, Simulator};

use crate::support::{Bench, assemble};

#[test]
fn threads_have_their_positions_and_a_partial_wave_its_lanes() {
    let code =
        "v_mbcnt_lo_u32_b32 v2, -1, 0; v_mbcnt_hi_u32_b32 v2, -1, v2; v_lshlrev_b32 v2, 2, v2
        v_or_b32 v3, 1 << 30, v0; global_store_dword v2, v3, s[90:91]";
    let bench = Bench::of(Chip::Gfx942, &[code]);
    let dispatch = Dispatch {
        threads: [3, 2, 2],
        block: [3, 2, 2],
        ..bench.dispatch(0, 1, 1)
    };
    bench.simulator.launch(&dispatch).unwrap();
    let position = |rank: u32| (rank % 3) | (rank / 3 % 2) << 10 | (rank / 6) << 20 | 1 << 30;
    assert_eq!(
        bench.words(0, 13),
        (0..12).map(position).chain([0]).collect::<Vec<_>>()
    );
}

#[test]
fn a_barrier_waits_for_the_waves_that_have_not_ended() {
    // The third wave ends at once, and the other two swap their numbers.
    let code = "v_readfirstlane_b32 s4, v0; s_cmp_ge_u32 s4, 128; s_cbranch_scc1 1f
        ds_write_b32 v1, v0; s_barrier; v_xor_b32 v2, 256, v1; ds_read_b32 v3, v2
        global_store_dword v1, v3, s[90:91]; 1:";
    let bench = Bench::of(Chip::Gfx90a, &[code, &code.replace("s_barrier", "")]);
    let swapped: Vec<_> = (0..128).map(|thread| thread ^ 64).collect();
    assert_eq!(bench.run(0, 1, 192).unwrap().counts.barriers, 2);
    assert_eq!(bench.words(0, 128), swapped);
    bench.run(1, 1, 192).unwrap();
    assert_ne!(bench.words(0, 128), swapped);
}

#[test]
fn a_seed_chooses_the_order_and_replays_it() {
    let tickets = "v_mov_b32 v2, 0; v_mov_b32 v3, 1; global_atomic_add v4, v2, v3, s[90:91] RETURNS
        global_store_dword v1, v4, s[90:91] offset:4";
    let code = assemble(Chip::Gfx90a, &[tickets]);
    let order = |seed| {
        let bench = Bench::new(
            Options {
                seed,
                ..Options::default()
            },
            &code,
        );
        bench.run(0, 1, 512).unwrap();
        bench.words(4, 512)
    };
    assert_eq!(order(0), Vec::from_iter(0..512));
    assert_eq!(order(5), order(5));
    assert!((0..8).map(order).collect::<BTreeSet<_>>().len() > 4);
}

#[test]
fn counts_follow_the_lanes_and_their_addresses() {
    let code = "s_mov_b32 exec_hi, 0; v_lshlrev_b32 v2, 3, v0; global_load_dword v3, v2, s[90:91]
        ds_add_u32 v2, v0";
    let finished = Bench::of(Chip::Gfx942, &[code]).run(0, 1, 64).unwrap();
    let counts = finished.counts;
    // Three instructions start every kernel of these tests.
    assert_eq!(
        (counts.warp_instructions, counts.thread_instructions),
        (8, 4 * 64 + 4 * 32)
    );
    assert_eq!(
        (
            counts.global_sectors,
            counts.least_global_sectors,
            counts.global_bytes_used
        ),
        (8, 4, 128)
    );
    assert_eq!(
        (
            counts.atomics,
            finished.global_atomics,
            counts.bank_conflicts
        ),
        (32, 0, 1)
    );
}

#[test]
fn occupancy_is_limited_by_registers_or_lds() {
    let kernel = Bench::of(Chip::Gfx90a, &[""])
        .run(0, 1, 64)
        .unwrap()
        .descriptor;
    // 72 registers let a SIMD have 7 waves.
    let of = |lds_bytes| Occupancy::of(&kernel, 256, lds_bytes);
    assert_eq!(
        of(0),
        Occupancy {
            blocks: 7,
            waves: 28,
            limit: "vector registers"
        }
    );
    assert_eq!(
        of(16385),
        Occupancy {
            blocks: 3,
            waves: 12,
            limit: "LDS"
        }
    );
}

#[test]
fn a_launch_past_a_limit_is_refused() {
    let bench = Bench::of(Chip::Gfx90a, &[""]);
    let valid = bench.dispatch(0, 1, 1024);
    bench.simulator.launch(&valid).unwrap();
    for (dispatch, text) in [
        (
            Dispatch {
                block: [1025, 1, 1],
                ..valid
            },
            "1025 threads",
        ),
        (
            Dispatch {
                block: [0, 1, 1],
                ..valid
            },
            "0 threads",
        ),
        (
            Dispatch {
                lds_bytes: 65537,
                ..valid
            },
            "65537 bytes of LDS",
        ),
        (
            Dispatch {
                stack_bytes: 131057,
                ..valid
            },
            "131057 bytes of stack",
        ),
        (
            Dispatch {
                kernel: 64,
                ..valid
            },
            "no loaded code object",
        ),
    ] {
        let report = bench.simulator.launch(&dispatch).unwrap_err();
        assert!(
            report.kind == ReportKind::InvalidLaunch && report.details[0].contains(text),
            "{report}"
        );
    }
}

#[test]
fn a_foreign_or_damaged_code_object_is_an_error_and_never_a_panic() {
    let simulator = Simulator::new(Options::default());
    let refusal = |bytes: &[u8]| simulator.load(bytes).map(|it| simulator.unload(&it)).err();
    assert_eq!(
        refusal(&assemble(Chip::Gfx942, &[""])).unwrap(),
        "it is not for gfx90a"
    );
    let whole = assemble(Chip::Gfx90a, &[""]);
    assert_eq!(refusal(&whole), None);
    for at in (0..whole.len()).step_by(3) {
        assert!(refusal(&whole[..at]).is_some(), "cut at {at}");
        let mut damaged = whole.clone();
        damaged[at] ^= 0x81;
        refusal(&damaged);
    }
}
