//! Each report comes for a kernel with its fault, and not for the corrected twin.

use amdsim::{Chip, Dispatch, Options, Pool, ReportKind};

use crate::support::{Bench, assemble};

/// Runs `faulty`, and then the same with its first `wrong` replaced by `right`, in two blocks of two waves.
#[track_caller]
fn expect(chip: Chip, faulty: &str, [wrong, right]: [&str; 2], kind: ReportKind, texts: &[&str]) {
    let bench = Bench::of(chip, &[faulty, &faulty.replacen(wrong, right, 1)]);
    let report = bench.run(0, 2, 128).unwrap_err();
    assert_eq!(report.kind, kind, "{report}");
    for text in texts {
        assert!(report.to_string().contains(text), "no {text:?} in {report}");
    }
    bench.run(1, 2, 128).unwrap();
}

#[test]
fn an_access_outside_its_memory() {
    let (chip, kind) = (Chip::Gfx942, ReportKind::OutOfBounds);
    let global = "v_add_u32 v2, 15873, v1; global_store_dword v2, v0, s[90:91]";
    let texts = [
        "thread 127 of block 0",
        "write at offset 16381 of the 16384-byte",
        "in k0: global_store",
    ];
    expect(chip, global, ["15873", "15872"], kind, &texts);
    let scalar = "s_load_dword s4, s[90:91], 0x4000";
    expect(
        chip,
        scalar,
        ["4000", "3ffc"],
        kind,
        &["wave 0", "4-byte read at offset 16384"],
    );
    let lds = "ds_read_b32 v2, v1 offset:516";
    expect(
        chip,
        lds,
        ["516", "512"],
        kind,
        &["offset 1024 of LDS, of which the block has 1024"],
    );
    let code = "s_getpc_b64 s[4:5]; global_store_dword v1, v0, s[4:5]";
    expect(
        chip,
        code,
        ["v0, s[4:5]", "v0, s[90:91]"],
        kind,
        &["which is constant"],
    );
    expect(
        chip,
        "v_mov_b32 v64, 0",
        ["64", "63"],
        kind,
        &["used v64", "asked for 64"],
    );
    expect(
        chip,
        "v_accvgpr_write_b32 a8, 0",
        ["a8", "a7"],
        kind,
        &["used a8"],
    );
}

#[test]
fn only_an_atomic_may_write_the_word_around_a_byte() {
    let codes =
        ["global_atomic_or", "global_store_dword"].map(|it| format!("{it} v1, v0, s[90:91]"));
    let bench = Bench::of(Chip::Gfx90a, &codes);
    let arguments = bench.simulator.memory().allocate(1, Pool::Device).unwrap();
    let launch = |kernel| {
        bench.simulator.launch(&Dispatch {
            arguments,
            ..bench.dispatch(kernel, 1, 1)
        })
    };
    launch(0).unwrap();
    assert_eq!(launch(1).unwrap_err().kind, ReportKind::OutOfBounds);
}

#[test]
fn memory_that_was_freed() {
    let bench = Bench::of(Chip::Gfx90a, &["global_load_dword v2, v1, s[90:91]"]);
    bench.run(0, 1, 64).unwrap();
    assert!(bench.simulator.memory().free(bench.buffer));
    let report = bench
        .simulator
        .launch(&bench.dispatch(0, 1, 64))
        .unwrap_err();
    assert_eq!(report.kind, ReportKind::OutOfBounds);
}

#[test]
fn a_stack_that_overflows() {
    let (kind, texts) = (
        ReportKind::StackOverflow,
        ["offset 64 of its stack, which has 64"],
    );
    expect(
        Chip::Gfx942,
        "scratch_store_dword off, v0, off offset:64",
        ["64", "60"],
        kind,
        &texts,
    );
    let buffer = "s_movk_i32 s4, 4096; buffer_load_dword v2, off, s[0:3], s4";
    expect(Chip::Gfx90a, buffer, ["4096", "3840"], kind, &texts);
}

#[test]
fn an_atomic_that_the_hardware_cannot_make() {
    let misaligned = "global_atomic_add v1, v0, s[90:91] offset:2";
    expect(
        Chip::Gfx942,
        misaligned,
        ["offset:2", ""],
        ReportKind::Misaligned,
        &["multiple of 4"],
    );
    let private = "s_mov_b64 s[4:5], src_private_base; v_mov_b32 v2, 0; v_mov_b32 v3, s5; flat_atomic_add v[2:3], v0";
    expect(
        Chip::Gfx942,
        private,
        ["private", "shared"],
        ReportKind::Illegal,
        &["of its stack"],
    );
}

#[test]
fn a_register_that_nothing_wrote() {
    let (chip, kind) = (Chip::Gfx942, ReportKind::UnwrittenRegister);
    let branch = "s_nop 0; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 1f; 1:";
    expect(
        chip,
        branch,
        ["s_nop 0", "s_mov_b32 s20, 1"],
        kind,
        &["a branch's condition"],
    );
    // Half of the lanes get a value, which goes through the stack before it picks lanes.
    let some_lanes = "s_mov_b32 exec_hi, 0; v_mov_b32 v2, 3; s_mov_b64 exec, -1
        scratch_store_dword off, v2, off; scratch_load_dword v3, off, off
        v_cmp_eq_u32 vcc, 0, v3; s_and_saveexec_b64 s[4:5], vcc";
    expect(
        chip,
        some_lanes,
        ["exec_hi, 0", "exec_hi, -1"],
        kind,
        &["its active lanes"],
    );
    // Only the low half of this product is used, and the unwritten v3 does not reach that.
    let high_half = "v_mov_b32 v2, 0; v_mad_u64_u32 v[4:5], vcc, v0, 4, v[2:3]; ds_read_b32 v6, v5";
    expect(
        chip,
        high_half,
        ["v6, v5", "v6, v4"],
        kind,
        &["thread 0", "an address"],
    );
}

#[test]
fn a_release_that_does_not_wait() {
    for chip in Chip::ALL {
        let code =
            "buffer_wbl2; s_waitcnt vmcnt(1) lgkmcnt(0); global_store_dword v1, v0, s[90:91]";
        let texts = ["no s_waitcnt vmcnt(0) came after", "buffer_wbl2"];
        expect(
            chip,
            code,
            ["vmcnt(1)", "vmcnt(0)"],
            ReportKind::UnfinishedRelease,
            &texts,
        );
    }
}

#[test]
fn a_lock_that_lanes_of_one_wave_contend_for() {
    let code = "s_mov_b64 exec, 3; s_mov_b64 s[4:5], exec; v_mov_b32 v2, 0; v_mov_b32 v3, 1; 1:
        global_atomic_swap v4, v2, v3, s[90:91] RETURNS; v_cmp_ne_u32 vcc, 0, v4
        s_and_b64 exec, exec, vcc; s_cbranch_execnz 1b
        s_mov_b64 exec, s[4:5]; global_store_dword v2, v2, s[90:91]";
    let texts = [
        "repeats itself",
        "wave 0 of block 0 spins with the lanes 0x2",
    ];
    expect(
        Chip::Gfx90a,
        code,
        ["exec, 3", "exec, 1"],
        ReportKind::Hang,
        &texts,
    );
}

#[test]
fn a_wave_that_counts_while_it_waits() {
    let code = "s_mov_b32 s4, 0; 1:; s_add_u32 s4, s4, 1; s_barrier; s_cmp_lg_u32 s4, 0; s_cbranch_scc1 1b";
    expect(
        Chip::Gfx90a,
        code,
        ["lg_u32 s4, 0", "lg_u32 s4, 9999"],
        ReportKind::Hang,
        &["polled"],
    );
}

#[test]
fn a_block_that_waits_for_one_that_is_not_resident() {
    let code = "v_mov_b32 v2, 0; v_mov_b32 v3, s92; global_atomic_or v2, v3, s[90:91]; 1:
        s_sleep 1; global_load_dword v4, v2, s[90:91] glc; v_cmp_eq_u32 vcc, 0, v4; s_cbranch_vccnz 1b";
    let code = assemble(Chip::Gfx90a, &[code]);
    let run = |seed| {
        Bench::new(
            Options {
                seed,
                ..Options::default()
            },
            &code,
        )
        .run(0, 2, 64)
    };
    let report = run(1).unwrap_err().to_string();
    assert!(
        report.contains("(seed 1)") && report.contains("1 of the blocks cannot start"),
        "{report}"
    );
    run(2).unwrap();
}

#[test]
fn what_the_simulator_lacks_is_named() {
    let kind = ReportKind::Unsupported;
    for (code, text) in [
        (
            "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "the instruction v_mfma_f32_4x4x1f32",
        ),
        (
            "v_mov_b32_dpp v2, v0 row_shr:1",
            "the instruction v_mov_b32_dpp",
        ),
        (
            "v_mad_u32_u24 v2, v0, v0, v0 clamp",
            "v_mad_u32_u24 with clamp",
        ),
        ("s_getreg_b32 s4, hwreg(HW_REG_HW_ID)", "HW_REG_HW_ID"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1", "a mode"),
    ] {
        expect(Chip::Gfx90a, code, [code, "s_nop 0"], kind, &[text]);
    }
}

#[test]
fn a_trap_and_a_wild_jump() {
    expect(
        Chip::Gfx90a,
        "s_trap 2",
        ["2", "3"],
        ReportKind::Trap,
        &["in k0: s_trap 2"],
    );
    let jump = "s_setpc_b64 s[90:91]";
    expect(
        Chip::Gfx90a,
        jump,
        [jump, ""],
        ReportKind::Illegal,
        &["where there is no code"],
    );
}
