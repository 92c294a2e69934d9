//! The workarounds for `ptxas`, on its machine code, which the simulator does not run. Each test has a
//! control that shows the defect without the workaround.

use crate::rust::write_crate;
use crate::sass;
use crate::session::Session;
use devicertl_lower::ptx::for_ptxas;
use std::fs;

/// The listing of what `ptxas` makes of `ptx`.
fn assemble(session: &Session, ptx: &str, sm: u32) -> String {
    fs::write(session.path("code.ptx"), ptx).unwrap();
    session.run(
        &format!(
            r#""$DEVICERTL_CUDA/bin/ptxas" -c -arch sm_{sm} code.ptx -o code.cubin
               "$DEVICERTL_CUDA/bin/nvdisasm" -c code.cubin"#
        ),
        &[],
    )
}

/// Fails if the control does not show the defect, with the release that set-up installs. Others may
/// lack it.
#[track_caller]
fn expect_defect(session: &Session, is_shown: bool, listing: &str) {
    let version = session.run(r#""$DEVICERTL_CUDA/bin/ptxas" --version"#, &["release"]);
    assert!(
        is_shown || !version.contains("release 13.0,"),
        "no defect in {listing}"
    );
}

/// A module with a kernel `k0`, `k1`, … for each of the `bodies`. They find their inputs in `%r1` to
/// `%r4`, and as 16 bits in `%rs1` to `%rs4`.
fn module(bodies: impl IntoIterator<Item = String>) -> String {
    let mut ptx = String::from(".version 8.6\n.target sm_80\n.address_size 64\n");
    for (number, body) in bodies.into_iter().enumerate() {
        ptx += &format!(
            ".visible .entry k{number}(.param .u64 data)\n{{\n\
             .reg .pred %p1;\n.reg .b16 %rs<8>;\n.reg .b32 %r<8>;\n.reg .b64 %rd<4>;\n\
             ld.param.u64 %rd1, [data];\n"
        );
        for (index, offset) in [(1, 0), (2, 4), (3, 8), (4, 12)] {
            ptx += &format!(
                "ld.volatile.global.u32 %r{index}, [%rd1+{offset}];\ncvt.u16.u32 %rs{index}, %r{index};\n"
            );
        }
        ptx += &format!("{}\nret;\n}}\n", body.replace("; ", ";\n"));
    }
    ptx
}

/// Ways to leave `-%r2` in `%r5`.
const NEGATIONS: [&str; 5] = [
    "neg.s32 %r5, %r2;",
    "sub.s32 %r5, 0, %r2;",
    "mul.lo.s32 %r5, %r2, -1;",
    "mad.lo.s32 %r5, %r2, -1, 0;",
    "add.s32 %r6, %r2, %r4; sub.s32 %r5, %r4, %r6;",
];

/// PTX that leaves in `%r7` a function of `%r1`, the negated `%r5` and `%r3`, and that function.
type Extremum = (&'static str, fn(i32, i32, i32) -> i32);

const EXTREMA: [Extremum; 10] = [
    (
        "max.s32 %r6, %r1, %r5; max.s32 %r7, %r6, %r3;",
        |a, b, c| a.max(b).max(c),
    ),
    (
        "min.s32 %r6, %r1, %r5; min.s32 %r7, %r3, %r6;",
        |a, b, c| a.min(b).min(c),
    ),
    (
        "max.s32 %r6, %r5, %r1; max.s32 %r7, %r6, %r3;",
        |a, b, c| a.max(b).max(c),
    ),
    (
        "max.s32 %r6, %r1, %r3; max.s32 %r7, %r6, %r5;",
        |a, b, c| a.max(b).max(c),
    ),
    ("max.s32 %r6, %r5, 7; max.s32 %r7, %r6, %r3;", |_, b, c| {
        b.max(7).max(c)
    }),
    ("max.s32 %r6, %r1, %r5; max.s32 %r7, %r6, 7;", |a, b, _| {
        a.max(b).max(7)
    }),
    ("max.s32 %r6, %r1, %r5; max.s32 %r7, %r6, 0;", |a, b, _| {
        a.max(b).max(0)
    }),
    (
        "max.s32 %r6, %r1, %r5; setp.gt.s32 %p1, %r6, %r3; selp.b32 %r7, %r6, %r3, %p1;",
        |a, b, c| a.max(b).max(c),
    ),
    (
        "add.s32 %r6, %r1, %r5; max.s32 %r7, %r6, %r3;",
        |a, b, c| (a + b).max(c),
    ),
    (
        "min.u32 %r6, %r1, %r5; min.u32 %r7, %r6, %r3;",
        |a, b, c| (a as u32).min(b as u32).min(c as u32) as i32,
    ),
];

/// The body of a kernel, and what it must store.
type Case = (String, fn(i32, i32, i32) -> i32);

/// Each negation with each extremum in 32 bits, and with the first two in 16.
fn extremum_kernels() -> Vec<Case> {
    let mut kernels = Vec::new();
    for negation in NEGATIONS {
        for (index, (code, expected)) in EXTREMA.into_iter().enumerate() {
            let wide = format!("{negation} {code} st.global.u32 [%rd1], %r7;");
            let narrow = wide
                .replace("32", "16")
                .replace("%r", "%rs")
                .replace("%rsd", "%rd");
            kernels.extend((index < 2).then_some((narrow, expected)));
            kernels.push((wide, expected));
        }
    }
    kernels
}

/// Those of the `kernels` whose code in `listing` gives a wrong result.
fn wrong_extrema<'a>(listing: &str, kernels: &'a [Case]) -> Vec<&'a str> {
    let is_wrong = |&(number, (_, expected)): &(usize, &Case)| {
        [[1, 20, 3], [1, -20, 3], [-9, 4, -30], [50, -4, 8]]
            .iter()
            .any(|&[a, b, c]| {
                sass::run(listing, &format!("k{number}"), &[a, b, c, 11]) != [expected(a, -b, c)]
            })
    };
    let wrong = kernels.iter().enumerate().filter(is_wrong);
    wrong.map(|(_, (code, _))| code.as_str()).collect()
}

#[test]
fn a_negated_operand_of_min_or_max_keeps_its_sign() {
    let (session, kernels) = (Session::new(), extremum_kernels());
    let ptx = module(kernels.iter().map(|(code, _)| code.clone()));
    for sm in [90, 100] {
        let listing = assemble(&session, &for_ptxas(&ptx), sm);
        assert_eq!(wrong_extrema(&listing, &kernels), [""; 0], "{listing}");
        let control = assemble(&session, &ptx, sm);
        let wrong = wrong_extrema(&control, &kernels);
        for negation in NEGATIONS {
            let is_shown = wrong.iter().any(|code| code.starts_with(negation));
            expect_defect(&session, is_shown, &control);
        }
        expect_defect(
            &session,
            wrong.iter().any(|code| code.contains("max.s16")),
            &control,
        );
    }
}

#[test]
fn a_loop_counts_all_the_way_down_to_a_negated_bound() {
    let session = Session::new();
    let body = |negation| {
        format!(
            "{negation} mov.b32 %r7, 0; AGAIN:\nst.volatile.global.u32 [%rd1], %r7; \
             add.s32 %r7, %r7, -1; setp.gt.s32 %p1, %r7, %r5; @%p1 bra AGAIN;"
        )
    };
    // LLVM leaves none of the others.
    let negations = &NEGATIONS[..3];
    let ptx = module(negations.iter().map(body));
    let is_right = |listing: &str, number: usize| {
        (1..40).all(|trips| {
            let stored = sass::run(listing, &format!("k{number}"), &[0, trips, 0, 11]);
            stored == Vec::from_iter((0..trips).map(|trip| -trip))
        })
    };
    let (listing, control) = (
        assemble(&session, &for_ptxas(&ptx), 90),
        assemble(&session, &ptx, 90),
    );
    for (number, negation) in negations.iter().enumerate() {
        assert!(is_right(&listing, number), "{negation}\n{listing}");
    }
    expect_defect(&session, !is_right(&control, 0), &control);
}

#[test]
fn memory_from_alloca_is_aligned_for_the_stores_that_are_merged() {
    let session = Session::new();
    // `ptxas` takes the alignment of the fixed frame for that of the new memory.
    let ptx = module([String::from(
        ".local .align 16 .b8 fixed[16]; cvta.local.u64 %rd2, fixed; st.global.u64 [%rd1+8], %rd2; \
         cvt.u64.u32 %rd2, %r1; alloca.u64 %rd3, %rd2, 8; st.local.u64 [%rd3], %rd1; \
         st.local.u64 [%rd3+8], %rd2; cvta.local.u64 %rd3, %rd3; st.global.u64 [%rd1], %rd3;",
    )]);
    // R1 is the stack pointer.
    let is_misaligned = |listing: &str| {
        let lines = sass::lines(listing);
        let last_mask = lines
            .iter()
            .rfind(|line| line.starts_with("LOP3.LUT R1, R1,"));
        listing.contains("STL.128") && !last_mask.unwrap().contains("0xfffffff0")
    };
    let (listing, control) = (
        assemble(&session, &for_ptxas(&ptx), 80),
        assemble(&session, &ptx, 80),
    );
    assert!(
        listing.contains("STL") && !is_misaligned(&listing),
        "{listing}"
    );
    expect_defect(&session, is_misaligned(&control), &control);
}

/// Whether an atomic access lies between the first barrier and the warp's wait for it.
fn wakes_late(listing: &str) -> bool {
    let (before_barrier, _) = listing.split_once("BAR.SYNC").unwrap();
    let (_, after_wait) = before_barrier.rsplit_once("WARPSYNC").unwrap();
    after_wait.contains(".STRONG")
}

/// Checks that `ptx` wakes in time. Gives whether it would without its sleeps.
fn needs_its_sleeps(session: &Session, ptx: &str) -> bool {
    let listing = assemble(session, ptx, 90);
    assert!(!wakes_late(&listing), "{listing}");
    let control = ptx
        .split_inclusive('\n')
        .filter(|line| !line.contains("nanosleep"));
    wakes_late(&assemble(session, &String::from_iter(control), 90))
}

/// The PTX of each kernel that the link step makes of `source`, in the order of their lines.
fn kernels_of(session: &Session, source: &str) -> Vec<String> {
    let names = session.run(
        &format!("devicertl cc -O2 {source} -Xoffload-linker --keep-ptx=kept; ls -v kept/__omp*"),
        &[],
    );
    let read = |name| fs::read_to_string(session.path(name)).unwrap();
    names.lines().map(read).collect()
}

#[test]
fn a_write_that_ends_a_spin_comes_before_the_warps_wait() {
    let session = Session::new();
    let kernels = kernels_of(
        &session,
        r#""$CHECKOUT"/ptx-tests/openmp/wake_before_barrier.c"#,
    );
    assert_eq!(kernels.len(), 7);
    // The first has the runtime's own lock, and the next three release by a store.
    for ptx in &kernels[1..4] {
        expect_defect(&session, needs_its_sleeps(&session, ptx), ptx);
    }
    // `ptxas` has not been seen to move a read-modify-write, so these have no control.
    for ptx in &kernels[4..] {
        let listing = assemble(&session, ptx, 90);
        let (_, after_release) = listing.rsplit_once("ATOMG").unwrap();
        let sleep = after_release.find("NANOSLEEP").unwrap();
        assert!(sleep < after_release.find("WARPSYNC").unwrap(), "{listing}");
    }
}

#[test]
fn only_a_kernel_that_can_spin_sleeps_after_its_writes() {
    let session = Session::new();
    let source = fs::read_to_string(session.path("spins.cpp")).unwrap();
    let regions = source
        .lines()
        .filter(|line| line.starts_with("#pragma omp target"));
    let expected = Vec::from_iter(regions.map(|line| line.ends_with("// spins")));
    let kernels = kernels_of(&session, "spins.cpp");
    let sleeps = Vec::from_iter(kernels.iter().map(|ptx| ptx.contains("nanosleep")));
    assert_eq!(sleeps, expected);
}

#[test]
fn rust_kernels_have_the_workarounds() {
    let session = Session::new();
    write_crate(&session, "turns", include_str!("../programs/turns.rs"));
    session.run("devicertl build turns --arch sm_80", &[]);
    let ptx = fs::read_to_string(session.path("turns.ptx")).unwrap();
    let (head, kernels) = ptx.split_once(".visible .entry").unwrap();
    let alone = |name: &str| {
        let (_, rest) = kernels.split_once(&format!(" {name}(")).unwrap();
        let (body, _) = rest.split_once("\n}\n").unwrap();
        let code = body
            .split_inclusive('\n')
            .filter(|line| !line.contains(".loc"));
        format!(
            "{head}.visible .entry {name}({}\n}}\n",
            String::from_iter(code)
        )
    };
    for ptx in ["with_scopes", "with_core"].map(alone) {
        expect_defect(&session, needs_its_sleeps(&session, &ptx), &ptx);
    }
    assert!(!alone("update").contains("nanosleep.u32 \t0;"), "{ptx}");
    assert!(alone("with_core").contains("nanosleep.u32 \t0;"), "{ptx}");
    let listing = assemble(&session, &alone("largest"), 90);
    assert_eq!(
        sass::run(&listing, "largest", &[1, -20, 3]),
        [20],
        "{listing}"
    );
}
