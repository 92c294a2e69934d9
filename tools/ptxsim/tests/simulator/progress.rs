//! Waiting threads get their turn, and kernels that cannot end are reported.

use crate::support::Test;

/// Each thread adds 1 to word 1 under the lock in word 0, and runs `backoff` when it fails.
fn locked_increment(backoff: &str) -> String {
    format!(
        "mov.u32 %r5, 0;
    TRY: atom.acquire.gpu.cas.b32 %r0, [%data], 0, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra HELD;
         {backoff} bra TRY;
   HELD: ld.u64 %d0, [%data+8]; add.u64 %d0, %d0, 1; st.u64 [%data+8], %d0;
         st.release.gpu.u32 [%data], 0;"
    )
}

#[test]
fn a_lock_passes_through_lanes_warps_and_blocks() {
    let backoffs = [
        "",
        "add.u32 %r5, %r5, 1; nanosleep.u32 %r5;",
        "POLL: ld.volatile.u32 %r1, [%data]; setp.ne.u32 %p1, %r1, 0; @%p1 bra POLL;",
        "mov.u32 %r1, 0; DELAY: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 5; @%p1 bra DELAY;",
    ];
    for (backoff, seed) in backoffs
        .into_iter()
        .flat_map(|backoff| (0..6).map(move |seed| (backoff, seed)))
    {
        assert_eq!(
            Test::checked(3, 70)
                .seed(seed)
                .passes(&locked_increment(backoff))
                .data[1],
            210
        );
    }
}

#[test]
fn a_thread_that_polls_under_a_lock_lets_the_lock_go_to_others() {
    let lock = |label: &str| {
        format!(
            "{label}: atom.acquire.gpu.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra {label};"
        )
    };
    // The poller's inner loop looks like a spin, so its turns tend to end while it has the lock.
    let poller = format!(
        "POLLER: {} mov.u32 %r1, 0; st.relaxed.gpu.u32 [%data+24], 1;
           LIST: ld.relaxed.gpu.u32 %r2, [%data+8]; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 3; @%p1 bra LIST;
                 st.release.gpu.u32 [%data], 0; setp.ne.u32 %p1, %r2, 0; @%p1 exit;
                 add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 300000; @%p1 bra POLLER; trap;",
        lock("FIRST")
    );
    let setter = format!(
        "SETTER: ld.relaxed.gpu.u32 %r2, [%data+24]; setp.eq.u32 %p1, %r2, 0; @%p1 bra SETTER;
                 {} st.relaxed.gpu.u32 [%data+8], 1; st.release.gpu.u32 [%data], 0; exit;",
        lock("SECOND")
    );
    for (other, seed) in [1, 32, 33]
        .into_iter()
        .flat_map(|id| [0, 2, 3].map(|seed| (id, seed)))
    {
        for parts in [poller.clone() + &setter, setter.clone() + &poller] {
            let body = format!(
                "mov.u32 %r5, 0; setp.eq.u32 %p0, %id, 0; @%p0 bra POLLER;
                 setp.eq.u32 %p0, %id, {other}; @%p0 bra SETTER; exit; {parts}"
            );
            assert_eq!(Test::plain(2, 33).seed(seed).passes(&body).data[1], 1);
        }
    }
}

#[test]
fn a_spinner_that_keeps_changing_memory_gives_way_too() {
    assert_eq!(
        Test::plain(1, 4)
            .passes(&locked_increment("red.add.u32 [%data+16], 1;"))
            .data[1],
        4
    );
}

#[test]
fn a_spinner_on_a_plain_load_gives_way_too() {
    let body = "setp.eq.u32 %p0, %t, 1; @%p0 bra SET;
          WAIT: ld.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;
           SET: st.u32 [%data], 1;";
    assert_eq!(Test::plain(1, 2).passes(body).data[0], 1);
}

#[test]
fn lanes_in_different_loops_can_wait_for_each_other() {
    let player = |name: &str, parity: u32| {
        format!(
            "{name}: ld.acquire.cta.u32 %r0, [%data]; and.b32 %r1, %r0, 1; setp.ne.u32 %p0, %r1, {parity}; @%p0 bra {name};
             add.u32 %r0, %r0, 1; st.release.cta.u32 [%data], %r0; setp.lt.u32 %p0, %r0, 99; @%p0 bra {name}; exit;"
        )
    };
    let body = format!(
        "setp.eq.u32 %p0, %t, 1; @%p0 bra ODD; {} {}",
        player("EVEN", 0),
        player("ODD", 1)
    );
    for seed in 0..6 {
        assert_eq!(Test::checked(1, 2).seed(seed).passes(&body).data[0], 100);
    }
}

#[test]
fn lanes_that_spin_in_a_row_of_loops_let_the_last_lane_run() {
    const WAITERS: u32 = 6;
    // The count turns starvation into a trap.
    let count = "add.u32 %r5, %r5, 1; setp.gt.u32 %p1, %r5, 100000; @%p1 trap;";
    let delay =
        "{ mov.u32 %r1, 0; DELAY: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 40; @%p1 bra DELAY; }";
    let passes = [
        format!("ld.relaxed.cta.u32 %r0, [%mine+8]; {count}"),
        format!("ld.relaxed.cta.u32 %r0, [%mine+8]; nanosleep.u32 20; {count}"),
        format!("ld.relaxed.cta.u32 %r0, [%mine+8]; {delay} {count}"),
        "ld.relaxed.cta.u32 %r0, [%mine+8];".into(),
        "ld.u32 %r0, [%mine+8];".into(),
        format!("ld.u32 %r0, [%mine+8]; {delay}"),
        "ld.u32 %r0, [%mine+8]; add.u32 %r5, %r5, 1;".into(),
    ];
    for pass in passes {
        let mut body = String::from("mov.u32 %r0, 0; mov.u32 %r5, 0;");
        for lane in 0..WAITERS {
            body += &format!(
                "setp.ne.u32 %p0, %t, {lane}; @%p0 bra NEXT{lane};
                 WAIT{lane}: {pass} setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT{lane}; NEXT{lane}:"
            );
        }
        body += "add.u32 %r0, %r0, 1; st.relaxed.cta.u32 [%mine], %r0;";
        for seed in 0..3 {
            let data = Test::plain(1, WAITERS + 1).seed(seed).passes(&body).data;
            assert_eq!(data[0], u64::from(WAITERS) + 1, "{pass}");
            // Without the last lane none is released, which is evident unless they count.
            if !pass.contains("add") {
                let test = Test::plain(1, WAITERS).seed(seed);
                test.reports(&["livelock"], &body);
            }
        }
    }
}

#[test]
fn a_long_loop_that_rereads_a_flag_is_not_taken_for_a_spin() {
    let body = "mul.lo.u32 %r0, %t, 20;
          WORK: ld.volatile.u32 %r1, [%data+504]; sub.u32 %r0, %r0, 1; setp.gt.s32 %p0, %r0, 0; @%p0 bra WORK;
                activemask.b32 %r1; st.u32 [%mine], %r1;";
    assert_eq!(
        Test::plain(1, 32).passes(body).data[..32],
        [0xffff_ffff; 32]
    );
}

#[test]
fn waiting_for_a_clock_ends() {
    let body = "mov.u64 %d0, %globaltimer;
          WAIT: mov.u64 %d1, %globaltimer; sub.u64 %d1, %d1, %d0; setp.lt.u64 %p0, %d1, 100000000; @%p0 bra WAIT;";
    assert!(Test::plain(1, 1).passes(body).stats.nanoseconds >= 100_000_000);
}

#[test]
fn threads_that_have_exited_hold_nothing_up() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 bra END;
                bar.red.popc.u32 %r0, 0, !%p0; vote.sync.ballot.b32 %r1, !%p0, -1; st.v2.u32 [%mine], {%r0, %r1}; END:";
    let data = Test::checked(1, 100).passes(body).data;
    assert_eq!([data[0], data[39]], [0xffff_ffff_0000_0028, 0xff_0000_0028]);
}

#[test]
fn a_deadlock_names_who_waits_for_what() {
    let body = "setp.lt.u32 %p0, %t, 40; @%p0 barrier.sync 1; @!%p0 barrier.sync 2;";
    let texts = [
        "deadlock",
        "threads 0-31 of block 0: waiting at barrier 1",
        "lacks warps 1",
        "threads 40-63",
        "lanes 0-7 of the same warp",
    ];
    Test::plain(1, 64).reports(&texts, body);
}

#[test]
fn a_livelock_names_the_location() {
    let body = "WAIT: ld.volatile.u32 %r0, [flags+4]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;";
    let texts = [
        "livelock",
        "spinning on offset 4 of the 8-byte global variable flags",
        "cannot start",
    ];
    for seed in 0..6 {
        Test::plain(20, 40)
            .seed(seed)
            .declare(".global .u32 flags[2];")
            .reports(&texts, body);
    }
}

#[test]
fn livelocks_of_other_shapes_are_found() {
    Test::plain(1, 33).reports(&["livelock"], "FOREVER: bra FOREVER;");
    Test::plain(2, 96).reports(
        &["livelock"],
        "WAIT: bar.sync 0; ld.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;",
    );
    let never_unlocked = locked_increment(
        "mov.u32 %r1, 0; DELAY: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 50; @%p1 bra DELAY;",
    );
    Test::plain(1, 64)
        .data(vec![1])
        .reports(&["livelock"], &never_unlocked);
}

#[test]
fn a_spinner_that_counts_is_reported_in_the_end() {
    let padding = "add.u32 %r1, %r1, 1;".repeat(200);
    let body = format!(
        "WAIT: {padding} ld.volatile.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra WAIT;"
    );
    Test::plain(1, 1).reports(&["livelock", "spinning on offset 0"], &body);
}

#[test]
fn polling_under_a_lock_is_reported_in_the_end_unless_it_gets_somewhere() {
    let body = |work: &str| {
        format!(
            "WAIT: atom.acquire.gpu.exch.b32 %r0, [%data], 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra WAIT;
                   ld.u32 %r0, [%data+8]; {work} st.release.gpu.u32 [%data], 0;
                   {} setp.lt.u32 %p0, %r0, 700000; @%p0 bra WAIT;",
            "pmevent 0;".repeat(200)
        )
    };
    Test::plain(3, 1).reports(&["livelock", "spinning on offset 0"], &body(""));
    let stats = Test::plain(3, 1)
        .passes(&body("red.add.u32 [%data+8], 1;"))
        .stats;
    assert!(stats.warp_instructions > ptxsim::MAX_IDLE_INSTRUCTIONS);
}

#[test]
fn seed_1_has_one_resident_block() {
    let body = "red.add.u32 [%data], 1; WAIT: ld.volatile.u32 %r0, [%data]; setp.lt.u32 %p0, %r0, 2; @%p0 bra WAIT;";
    Test::plain(2, 1).passes(body);
    Test::plain(2, 1)
        .seed(1)
        .reports(&["livelock", "(seed 1)"], body);
}
