//! The counts that a profile is made of.

use ptxsim::{Counting, Counts, Device, Options};

use crate::support::{Test, kernel, load};

/// What one warp executes at line 7, after `setup` has run at line 1.
fn counts(setup: &str, measured: &str) -> Counts {
    let mut device = Device::new(Options {
        counting: Counting::Places,
        ..Options::default()
    });
    let body = format!(".loc 1 1 1\n{setup}\n.loc 1 7 1\n{measured}\n.loc 1 9 1\ndone: ret;");
    let declarations = ".file 1 \"a.c\"\n.shared .align 16 .b8 tile[8192];\n";
    let module = load(&mut device, &[&format!("{declarations}{}", kernel(&body))]).unwrap();
    let test = Test::plain(1, 32).data(vec![0; 1024]);
    let stats = test.launch(&mut device, &module).unwrap().stats;
    let (mut total, mut at_line) = (Counts::default(), Counts::default());
    for (place, counts) in device.take_profile() {
        total += counts;
        if place.source == Some(("a.c".into(), 7)) {
            at_line += counts;
        }
    }
    assert_eq!(
        [total.warp_instructions, total.thread_instructions],
        [stats.warp_instructions, stats.thread_instructions]
    );
    assert_eq!(total.global_sectors, stats.global_sectors);
    assert_eq!(total.global_atomics, stats.global_atomics);
    at_line
}

#[test]
fn sectors_follow_the_stride() {
    for (stride, access, expected) in [
        (4, "ld.global.u32 %r0, [%d0];", [4, 4, 128]),
        (4, "ld.u32 %r0, [%d0+4];", [5, 4, 128]),
        (8, "st.u32 [%d0], 1;", [8, 4, 128]),
        (64, "red.add.u32 [%d0], 1;", [32, 4, 128]),
        (0, "ld.u64 %d1, [%d0];", [1, 1, 8]),
        (16, "ld.v2.u64 {%d1, %d2}, [%d0];", [16, 16, 512]),
    ] {
        let it = counts(&format!("mad.wide.u32 %d0, %t, {stride}, %data;"), access);
        let seen = [
            it.global_sectors,
            it.least_global_sectors,
            it.global_bytes_used,
        ];
        assert_eq!((seen, it.shared_accesses), (expected, 0), "{access}");
    }
}

#[test]
fn lanes_conflict_on_different_words_of_one_bank() {
    for (stride, access, conflicts) in [
        (4, "ld.u32 %r0, [%d0];", 0),
        (0, "ld.u32 %r0, [%d0];", 0),
        (1, "st.u8 [%d0], 1;", 0),
        (8, "ld.u32 %r0, [%d0];", 1),
        (128, "st.u32 [%d0], 1;", 31),
        (132, "st.u32 [%d0], 1;", 0),
        (8, "ld.u64 %d1, [%d0];", 0),
        (256, "ld.u64 %d1, [%d0];", 30),
        (16, "ld.v2.u64 {%d1, %d2}, [%d0];", 0),
    ] {
        let setup = format!("cvta.shared.u64 %d0, tile; mad.wide.u32 %d0, %t, {stride}, %d0;");
        let it = counts(&setup, access);
        let seen = [it.shared_accesses, it.bank_conflicts, it.global_accesses];
        assert_eq!(seen, [1, conflicts, 0], "{stride} {access}");
    }
}

#[test]
fn a_branch_diverges_only_if_its_lanes_disagree() {
    for (bound, divergent) in [(0, 0), (5, 1), (32, 0)] {
        let it = counts(&format!("setp.lt.u32 %p0, %t, {bound};"), "@%p0 bra done;");
        assert_eq!([it.branches, it.divergent_branches], [1, divergent]);
    }
}
