//! Malformed, unusual and oversized text.

use proptest::prelude::*;
use proptest::sample::Index;
use ptxsim::{Device, LoadError, MAX_MODULE_BYTES, MAX_NESTING, Options, Source};

use crate::support::{HEADER, Test, cases, kernel};

/// Uses every form of the grammar. The fuzzer starts from it too.
const SAMPLE: &str = include_str!("sample.ptx");

fn load_text(text: &str) -> Result<(), LoadError> {
    Device::new(Options::default())
        .load(&[Source {
            name: "x.ptx",
            text,
        }])
        .map(drop)
}

#[track_caller]
fn assert_refused(text: &str, complaint: &str) {
    let message = load_text(&format!("{HEADER}{text}"))
        .expect_err("the text should be refused")
        .message;
    assert!(
        message.contains(complaint),
        "`{complaint}` is not in `{message}`"
    );
}

/// Splits text so that each name, number and mark is a piece of its own.
fn pieces(text: &str) -> Vec<&str> {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$%".contains(byte);
    text.as_bytes()
        .chunk_by(|a, b| is_name(a) && is_name(b))
        .map(|piece| str::from_utf8(piece).unwrap())
        .collect()
}

const EXTREMES: [&str; 10] = [
    "0",
    "-1",
    "4294967296",
    "9223372036854775808",
    "b128",
    "pred",
    "_",
    "é",
    "/*",
    "\"",
];

proptest! {
    #![proptest_config(cases(3000))]

    #[test]
    fn damaged_text_loads_or_is_refused_at_one_of_its_lines(edits in prop::collection::vec((0..5, any::<[Index; 2]>()), 1..4)) {
        let mut pieces = pieces(SAMPLE);
        for (edit, [at, from]) in edits {
            let (at, other) = (at.index(pieces.len()), *from.get(&pieces));
            match edit {
                0 => pieces[at] = "",
                1 => pieces[at] = other,
                2 => pieces[at] = EXTREMES[from.index(EXTREMES.len())],
                3 => pieces.insert(at, other),
                _ => pieces.truncate(at + 1),
            }
        }
        let text = pieces.concat();
        if let Err(error) = load_text(&text) {
            prop_assert!((1..=text.split('\n').count()).contains(&(error.line as usize)), "{error}");
        }
    }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn literals_mean_the_same_in_every_notation(integer: u64, float in prop::num::f64::NORMAL) {
        let bits = float.to_bits();
        let body = format!(
            "st.v4.u64 [%data], {{{integer}U, {integer:#x}, 0{integer:o}, {integer:#b}}};
             st.v2.u64 [%data+32], {{{}, ~(-{integer} - 1)}};
             st.v2.f64 [%data+48], {{{float:e}, 0d{bits:016X}}};",
            integer as i64
        );
        let data = Test::plain(1, 1).passes(&body).data;
        prop_assert_eq!((&data[..6], &data[6..8]), (&[integer; 6][..], &[bits; 2][..]));
    }

    #[test]
    fn an_unknown_instruction_is_refused_at_its_line(place: Index) {
        let mut lines: Vec<&str> = SAMPLE.lines().collect();
        let statements: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].starts_with('\t')).collect();
        let index = *place.get(&statements);
        lines.insert(index, "frobnicate.b32 %r0;");
        let error = load_text(&lines.join("\r\n")).unwrap_err();
        prop_assert_eq!((error.line as usize, error.message.contains("`frobnicate.b32`")), (index + 1, true));
    }
}

#[test]
fn the_sample_loads_however_it_was_saved() {
    for text in [
        SAMPLE.to_owned(),
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}// é\n{SAMPLE}\0"),
    ] {
        assert_eq!(load_text(&text), Ok(()));
    }
}

#[test]
fn malformed_instructions_are_named() {
    let cases = [
        ("add.s32 %r0, %r0;", "expected 3 operands, found 2"),
        ("add.s32 %r0, %r16, 1;", "`%r16` is not declared"),
        ("add.s64 %r0, %d0, 1;", "`%r0` has the wrong type"),
        ("@%r0 exit;", "`%r0` has the wrong type"),
        ("bra NOWHERE;", "`NOWHERE` is not declared"),
        ("{ INNER: } bra INNER;", "`INNER` is not declared"),
        ("TWICE: TWICE:", "`TWICE` is declared twice"),
        ("ld.v2.u32 %r0, [%data];", "a vector of 2"),
        (
            "st.param.u64 [data], 0;",
            "parameter memory cannot be written",
        ),
        (
            ".local .u32 own; ld.shared.u32 %r0, [own];",
            "`own` is in local memory, not shared",
        ),
    ];
    for (body, complaint) in cases {
        assert_refused(&kernel(body), complaint);
    }
}

#[test]
fn what_is_not_simulated_stops_only_the_thread_that_reaches_it() {
    for (instruction, complaint) in [
        (
            "add.s32.odd %r0, %r0, 1;",
            "`.odd` is not supported in `add.s32.odd`",
        ),
        (
            "wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r0}, [%data];",
            "`wmma.load",
        ),
        (
            "tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%data, {%r0}];",
            "`tex.1d",
        ),
        ("cp.async.bulk.commit_group;", "`cp.async.bulk"),
        (
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d0, %d1}, {%d2}, {%d3}, {%d0, %d1};",
            "m8n8k4",
        ),
    ] {
        let body = format!("setp.eq.u32 %p0, %t, 40; @%p0 {instruction}");
        crate::support::Test::plain(1, 40).passes(&body);
        let texts = ["unsupported instruction", "thread 40", complaint];
        crate::support::Test::plain(1, 41).reports(&texts, &body);
    }
}

#[test]
fn the_header_must_fit_the_device() {
    let newer = load_text(&HEADER.replace("sm_90", "sm_100a")).unwrap_err();
    assert_eq!(
        newer.to_string(),
        "x.ptx:2: the target sm_100 is newer than the device, sm_90"
    );
    assert!(
        load_text(&HEADER.replace("64", "32"))
            .unwrap_err()
            .message
            .contains(".address_size 64")
    );
}

#[test]
fn nesting_has_a_limit() {
    let braces = |depth: usize| kernel(&format!("{}{}", "{".repeat(depth), "}".repeat(depth)));
    assert_eq!(
        load_text(&format!("{HEADER}{}", braces(MAX_NESTING))),
        Ok(())
    );
    assert_refused(&braces(MAX_NESTING + 1), "limit of 64");
    for opener in ["(", "-", "{"] {
        assert_refused(
            &kernel(&format!("mov.u32 %r0, {}", opener.repeat(1 << 20))),
            "limit of 64",
        );
    }
    assert_refused(
        &format!(".global .u8 x{};", "[1]".repeat(1 << 20)),
        "limit of 64",
    );
}

#[test]
fn sizes_have_limits() {
    assert!(
        load_text(&"\0".repeat(MAX_MODULE_BYTES + 1))
            .unwrap_err()
            .message
            .contains("larger than the limit")
    );
    assert_refused(".global .u64 x[1 << 40][1 << 40];", "larger than the limit");
    assert_refused(".shared .u8 x[232449];", "limit of 232448");
    assert_refused(".entry k(.param .u8 x[32765]) {}", "limit of 32764");
    assert_refused(&kernel(".local .u8 x[524289];"), "limit of 524288");
    let wide_calls = "call f, (wide, wide, wide, wide, wide, wide, wide, wide);".repeat(4000);
    assert_refused(
        &format!(".func f() {{ .param .u8 wide[32000]; {wide_calls} }}"),
        "larger than the limit",
    );
}

#[test]
fn long_and_deep_control_flow_needs_no_recursion() {
    let heads: String = (0..50_000)
        .map(|depth| format!("L{depth}: add.u32 %r0, %r0, 1;\n"))
        .collect();
    let ends: String = (0..50_000)
        .rev()
        .map(|depth| format!("@%p0 bra L{depth};\n"))
        .collect();
    let body = format!(
        ".reg .b32 %many<4000000000>; mov.u32 %r0, 0; mov.pred %p0, 0; {heads} {ends} st.u32 [%data], %r0;"
    );
    assert_eq!(Test::plain(1, 1).passes(&body).data[0], 50_000);
}
