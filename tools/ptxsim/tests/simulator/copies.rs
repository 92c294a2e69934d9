//! What the checker finds around asynchronous copies and matrices. Their results are in `ptx-tests`.

use crate::support::Test;

/// `%r1` is the thread's 16 bytes of a tile, `%r2` those of a thread in the other warp, and `%d1` its source.
const PLACES: &str = "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 16, %r0; xor.b32 %r2, %t, 32;
    mad.lo.u32 %r2, %r2, 16, %r0; mad.wide.u32 %d1, %t, 16, %data;";
const COPY: &str = "cp.async.cg.shared.global [%r1], [%d1], 16;";
const COMMIT: &str = "cp.async.commit_group;";
const LOAD: &str = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r2];";
const MULTIPLY: &str = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
    {%r8, %r9, %r10, %r11}, {%r4, %r5}, {%r6}, {%t, %t, %t, %t}; st.u32 [%d1], %r8;";

fn test(threads: u32) -> Test {
    let test = Test::checked(1, threads).declare(".shared .align 16 .b8 tile[1024];");
    test.data(Vec::from_iter(1..=128))
}

/// Branches on the word at `address`.
fn use_of(address: &str) -> String {
    format!("ld.shared.u32 %r3, [{address}]; setp.eq.u32 %p0, %r3, 0; @%p0 trap;")
}

#[test]
fn a_copy_arrives_only_when_its_group_is_waited_for() {
    let body = |wait: &str| format!("{PLACES} {COPY} {wait} {}", use_of("%r1"));
    for wait in [
        "cp.async.wait_all;",
        "cp.async.commit_group; cp.async.wait_group 0;",
        "cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;",
    ] {
        test(64).passes(&body(wait));
    }
    for wait in [
        "bar.sync 0;",
        "cp.async.wait_group 0;",
        "cp.async.commit_group; cp.async.wait_group 1;",
    ] {
        test(64).reports(&["copy that was not waited for"], &body(wait));
    }
}

#[test]
fn a_copy_is_a_write_from_its_start_to_its_wait() {
    let (wait, other) = ("cp.async.wait_group 0;", use_of("%r2"));
    let first = format!("{PLACES} {COPY} {COMMIT} {wait} bar.sync 0; {other}");
    test(64).passes(&format!("{first} bar.sync 0; {COPY}"));
    test(64).reports(&["data race"], &format!("{first} {COPY}"));
    let late = format!("{PLACES} {COPY} {COMMIT} bar.sync 0; {wait} bar.warp.sync -1;");
    assert!(test(64).run(&format!("{late} {other}")).is_err());
}

#[test]
fn a_copy_reads_only_the_bytes_that_it_names() {
    let copy =
        |size| format!("{PLACES} cp.async.cg.shared.global [%r1], [%data+1024], 16, {size};");
    test(1).passes(&copy(0));
    test(1).reports(&["out-of-bounds"], &copy(1));
    test(1).reports(&["17 bytes"], &copy(17));
}

#[test]
fn matrices_are_checked_as_loads_and_arithmetic_are() {
    let filled = format!("{PLACES} {COPY} cp.async.wait_all;");
    test(64).passes(&format!("{filled} bar.sync 0; {LOAD} {MULTIPLY}"));
    test(64).reports(&["data race"], &format!("{filled} {LOAD}"));
    test(64).passes(&format!("{PLACES} {LOAD}"));
    test(64).reports(
        &["uninitialized shared"],
        &format!("{PLACES} {LOAD} {MULTIPLY}"),
    );
    test(31).reports(
        &["mask mismatch", "not all 32"],
        &format!("{PLACES} {LOAD}"),
    );
}
