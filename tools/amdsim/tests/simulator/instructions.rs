//! Single instructions, against values worked out from their definitions in AMD's manuals.
//!
//! The two tables describe their own syntax.

use amdsim::{Chip, LANES};

use crate::support::Bench;

const ARITHMETIC: &str = include_str!("arithmetic.txt");
const SEQUENCES: &str = include_str!("sequences.txt");
/// Where the registers are stored after the code. The buffer before that is the code's own.
const DUMP: u64 = 1024;

/// Some code, and what registers hold after it.
struct Case {
    row: String,
    code: String,
    /// A register of 32 bits, a lane or all of them, and the value.
    expected: Vec<(String, Option<usize>, u32)>,
}

/// The one or two words of a value.
fn words(value: &str) -> Vec<u32> {
    let integer = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<i64>().ok().map(i64::cast_unsigned),
    };
    let (number, suffix) = value.split_at(value.len() - 1);
    let float = || {
        number
            .parse::<f64>()
            .unwrap_or_else(|_| panic!("{value} is no value"))
    };
    let pair = |bits: u64| vec![bits as u32, (bits >> 32) as u32];
    match (integer(value), suffix) {
        (Some(bits), _) => vec![bits as u32],
        (_, "L") => pair(integer(number).unwrap()),
        (_, "d") => pair(float().to_bits()),
        (_, "f") => vec![(float() as f32).to_bits()],
        (_, "h") => vec![half::f16::from_f64(float()).to_bits().into()],
        _ => panic!("{value} is no value"),
    }
}

/// The registers that `NAME=VALUE` or `NAME@LANE=VALUE` gives a value.
fn assignments(list: &str) -> Vec<(String, Option<usize>, u32)> {
    let assign = |assignment: &str| {
        let (place, value) = assignment.split_once('=').unwrap();
        let (name, lane) = place
            .split_once('@')
            .map_or((place, None), |(it, lane)| (it, lane.parse().ok()));
        let register = |index: usize| match (name, name[1..].parse::<usize>()) {
            ("vcc" | "exec", _) => format!("{name}_{}", ["lo", "hi"][index]),
            (_, Ok(first)) => format!("{}{}", &name[..1], first + index),
            _ => name.to_owned(),
        };
        let words = words(value).into_iter().enumerate();
        words
            .map(|(index, word)| (register(index), lane, word))
            .collect::<Vec<_>>()
    };
    list.split_whitespace().flat_map(assign).collect()
}

/// Reads `BEFORE | CODE | AFTER`.
fn sequence(row: &str) -> Case {
    let (before, rest) = row.split_once("| ").unwrap();
    let (code, after) = rest.rsplit_once(" |").unwrap();
    let set = |(register, _, word): (String, _, u32)| match &*register {
        "scc" => format!("s_cmp_eq_u32 {word}, 1; "),
        name if name.starts_with('v') && !name.starts_with("vcc") => {
            format!("v_mov_b32 {name}, {word:#x}; ")
        }
        name => format!("s_mov_b32 {name}, {word:#x}; "),
    };
    let mut code = assignments(before).into_iter().map(set).collect::<String>() + code;
    code += "; s_cselect_b32 s89, 1, 0; s_mov_b64 s[86:87], exec; s_mov_b64 exec, -1";
    let expected = assignments(after);
    for (offset, (register, ..)) in (DUMP..).step_by(4 * LANES).zip(&expected) {
        let saved = [("scc", "s89"), ("exec_lo", "s86"), ("exec_hi", "s87")];
        let register = saved
            .iter()
            .find(|it| it.0 == register)
            .map_or(&**register, |it| it.1);
        code += &format!(
            "; v_mov_b32 v60, {register}; global_store_dword v1, v60, s[90:91] offset:{offset}"
        );
    }
    Case {
        row: row.into(),
        code,
        expected,
    }
}

/// Turns `SOURCES -> RESULTS` into a sequence, with a register for each value.
fn spell_out(instruction: &str, example: &str) -> String {
    let (mnemonic, modifier) = instruction.split_once('+').unwrap_or((instruction, ""));
    let (sources, results) = example.split_once("->").unwrap();
    let (file, mut operands, mut next) = (&mnemonic[..1], Vec::new(), 10);
    let mut place = |value: &str| match (value, file) {
        ("T" | "F", "s") => format!("scc={} ", u8::from(value == "T")),
        ("T" | "F", _) => {
            // `v_div_fmas` does not name the mask that it reads.
            operands.extend((!mnemonic.starts_with("v_div_fmas")).then(|| "vcc".into()));
            format!("vcc={}L ", -i64::from(value == "T"))
        }
        _ if value.starts_with("old=") => format!("{file}10={} ", &value[4..]),
        _ if value.starts_with('#') => {
            operands.push(value[1..].into());
            String::new()
        }
        _ => {
            let first = next;
            next += 2;
            operands.push(match words(value).len() {
                1 => format!("{file}{first}"),
                _ => format!("{file}[{first}:{}]", first + 1),
            });
            format!("{file}{first}={value} ")
        }
    };
    let after: String = results.split_whitespace().map(&mut place).collect();
    let before: String = sources.split_whitespace().map(&mut place).collect();
    format!(
        "{before}| {mnemonic} {} {modifier} | {after}",
        operands.join(", ")
    )
}

/// The rows of `table` for `chip`.
fn rows(table: &str, chip: Chip) -> impl Iterator<Item = &str> {
    let lines = table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.filter_map(move |line| match line.split_once("! ") {
        Some((only, row)) => (only == chip.name()).then_some(row),
        None => Some(line),
    })
}

fn cases(chip: Chip) -> Vec<Case> {
    let mut cases: Vec<_> = rows(SEQUENCES, chip).map(sequence).collect();
    for row in rows(ARITHMETIC, chip) {
        let (instructions, examples) = row.split_once(": ").unwrap();
        for instruction in instructions.split(' ') {
            cases.extend(
                examples
                    .split(';')
                    .map(|it| sequence(&spell_out(instruction, it))),
            );
        }
    }
    cases
}

fn failures(chip: Chip, cases: &[Case]) -> Vec<String> {
    let bench = Bench::of(
        chip,
        &cases.iter().map(|case| &case.code).collect::<Vec<_>>(),
    );
    let failure = |(index, case): (usize, &Case)| {
        assert!(!case.expected.is_empty(), "{} expects nothing", case.row);
        if let Err(report) = bench.run(index, 1, LANES as u32) {
            return Some(format!("{}: {report}", case.row));
        }
        (DUMP..).step_by(4 * LANES).zip(&case.expected).find_map(
            |(offset, (register, lane, expected))| {
                let actual = bench.words(offset, LANES as u64);
                let wrong = lane
                    .map_or(0..LANES, |it| it..it + 1)
                    .find(|&it| actual[it] != *expected)?;
                Some(format!(
                    "{}: {register} is {:#x} in lane {wrong}",
                    case.row, actual[wrong]
                ))
            },
        )
    };
    cases.iter().enumerate().filter_map(failure).collect()
}

#[test]
fn each_instruction_gives_what_the_manual_says() {
    for chip in Chip::ALL {
        let failures = failures(chip, &cases(chip));
        assert!(
            failures.is_empty(),
            "{}:\n{}",
            chip.name(),
            failures.join("\n")
        );
    }
}

#[test]
fn a_wrong_value_or_flag_is_noticed() {
    let examples = ["1 2 -> 4 F", "1 2 -> 3 T"].map(|it| sequence(&spell_out("v_add_co_u32", it)));
    assert_eq!(failures(Chip::Gfx90a, &examples).len(), 2);
}

#[test]
fn each_arithmetic_instruction_has_a_case() {
    let cases: Vec<_> = Chip::ALL.into_iter().flat_map(cases).collect();
    let is_tested = |name: &&str| {
        let has_words = |row: &str| {
            name.split(' ')
                .all(|word| row.split(' ').any(|it| it == word))
        };
        cases.iter().any(|case| has_words(&case.row))
    };
    let untested: Vec<_> = amdsim::arithmetic_mnemonics()
        .filter(|it| !is_tested(it))
        .collect();
    assert_eq!(untested, [""; 0]);
}
