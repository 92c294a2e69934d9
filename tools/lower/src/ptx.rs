//! The PTX that NVIDIA's assembler is given.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::error::{Error, Result};

/// The chips that the pinned LLVM knows, from sm_70 up, each with a PTX version that has its
/// instructions. Before 7.3, a function cannot grow its stack frame. Most of sm_90's came with 8.0.
const ARCHITECTURES: [(&str, u32); 20] = [
    ("sm_70", 73),
    ("sm_72", 73),
    ("sm_75", 73),
    ("sm_80", 78),
    ("sm_86", 78),
    ("sm_87", 78),
    ("sm_88", 90),
    ("sm_89", 78),
    ("sm_90", 80),
    ("sm_90a", 80),
    ("sm_100", 86),
    ("sm_100a", 86),
    ("sm_103", 88),
    ("sm_103a", 88),
    ("sm_110", 90),
    ("sm_110a", 90),
    ("sm_120", 87),
    ("sm_120a", 87),
    ("sm_121", 88),
    ("sm_121a", 88),
];

/// The names of the chips that code can be made for.
pub fn architectures() -> impl Iterator<Item = &'static str> {
    ARCHITECTURES.into_iter().map(|(arch, _)| arch)
}

/// LLVM's feature, such as `+ptx78`, for an old version of PTX that has `arch`.
pub fn version_feature(arch: &str) -> Result<String> {
    match ARCHITECTURES.iter().find(|(known, _)| *known == arch) {
        Some((_, version)) => Ok(format!("+ptx{version}")),
        None => Err(Error::new(format!(
            "unknown architecture `{arch}`; choose one of {}",
            Vec::from_iter(architectures()).join(", ")
        ))),
    }
}

/// `ptx` without the forms that `ptxas` 13.0 compiles wrongly.
pub fn for_ptxas(ptx: &str) -> String {
    // Each function numbers its registers afresh.
    let functions = ptx.split_inclusive("\n}");
    let functions = functions.map(|function| separate_extrema(&hide_negated_bounds(function)));
    let ptx = String::from_iter(functions);
    ptx.split_inclusive('\n').map(align_alloca).collect()
}

/// `function` with a copy after each signed `min` or `max` that must stay apart from the next.
///
/// From sm_90 on, `ptxas` merges two of them into `VIMNMX3`, and loses a negation of the first one's
/// second operand. It finds negations by its own algebra, as in `x - (y + x)`, so they cannot all be
/// hidden. It sees through the copy only after it has merged, so that of 32 bits takes no instruction.
/// Older targets get it too, since the driver may compile their PTX for a newer GPU.
fn separate_extrema(function: &str) -> String {
    let code = Vec::from_iter(function.lines().map(words));
    let arguments = kernel_arguments(function, &code);
    // A choice may become a `min`, and a value that is moved or stored may reach one.
    let may_merge = BTreeSet::from_iter(code.iter().flat_map(|words| {
        let mut unguarded = words
            .iter()
            .copied()
            .skip_while(|word| word.starts_with('@'));
        let operation = unguarded.next().and_then(|opcode| opcode.split('.').next());
        let hands_on = matches!(
            operation,
            Some("min" | "max" | "selp" | "slct" | "mov" | "st")
        );
        let operands = unguarded.skip(1).filter(move |_| hands_on);
        operands.map(|operand| operand.trim_matches(['{', '}']))
    }));
    let copy_after = |line: &str| {
        let [opcode, result, _, second] = words(line)[..] else {
            return None;
        };
        let modifiers = (opcode.strip_prefix("min.")).or_else(|| opcode.strip_prefix("max."))?;
        let may_be_negation = second.parse::<i64>().is_err() && !arguments.contains(second);
        match modifiers.split('.').find(|part| part.starts_with('s'))? {
            _ if !may_be_negation || !may_merge.contains(result) => None,
            "s32" => Some(format!(
                "\t{{ .reg .b16 %low, %high; mov.b32 {{%low, %high}}, {result}; mov.b32 {result}, {{%low, %high}}; }}\n"
            )),
            "s16" => Some(format!(
                "\t{{ .reg .b32 %wide; cvt.s32.s16 %wide, {result}; cvt.u16.u32 {result}, %wide; }}\n"
            )),
            _ => None,
        }
    };
    let lines = function.split_inclusive('\n');
    lines
        .map(|line| line.to_owned() + &copy_after(line).unwrap_or_default())
        .collect()
}

/// The registers that only ever hold an argument of the kernel `function`, at any width. The argument
/// of another function is whatever `ptxas` finds after inlining.
fn kernel_arguments<'a>(function: &str, code: &[Vec<&'a str>]) -> BTreeSet<&'a str> {
    let (mut arguments, mut others) = (BTreeSet::new(), BTreeSet::new());
    if function.contains(".entry ") {
        for words in code {
            match words[..] {
                [opcode, result, source]
                    if opcode.starts_with("ld.param.") && source.contains("_param_")
                        || opcode.starts_with("cvt.") && arguments.contains(source) =>
                {
                    arguments.insert(result)
                }
                [guard, _, result, ..] if guard.starts_with('@') => others.insert(result),
                [_, result, ..] => others.insert(result),
                _ => false,
            };
        }
    }
    &arguments - &others
}

/// `ptxas` merges accesses to such memory as if it were aligned to 16 bytes, whatever was asked for.
fn align_alloca(line: &str) -> Cow<'_, str> {
    match line
        .trim_start()
        .starts_with("alloca.")
        .then(|| words(line))
        .as_deref()
    {
        Some([opcode, result, bytes, "0" | "1" | "2" | "4" | "8"]) => {
            format!("\t{opcode} \t{result}, {bytes}, 16;\n").into()
        }
        _ => line.into(),
    }
}

/// `function` with each integer negation that a comparison may read written as `not` and `add`.
///
/// `ptxas` drops the sign when it unrolls a loop that counts down to a negated value, as in
/// `for (k = r; k > -r; k--)`, and the loop then ends early.
fn hide_negated_bounds(function: &str) -> String {
    let reads = function.lines().map(words).filter(|words| {
        let is = |start| {
            words
                .first()
                .is_some_and(|opcode| opcode.starts_with(start))
        };
        is("setp.") || is("mov.")
    });
    let compared = BTreeSet::from_iter(reads.flat_map(|words| words.into_iter().skip(2)));
    let rewrite = |line: &str| {
        let (bits, result, value) = match words(line)[..] {
            [opcode, result, value] => (opcode.strip_prefix("neg.s")?, result, value),
            [opcode, result, "0", value] => (opcode.strip_prefix("sub.s")?, result, value),
            [opcode, result, value, "-1"] => (opcode.strip_prefix("mul.lo.s")?, result, value),
            _ => return None,
        };
        compared.contains(result).then(|| {
            format!("\tnot.b{bits} \t{result}, {value};\n\tadd.s{bits} \t{result}, {result}, 1;\n")
        })
    };
    let lines = function.split_inclusive('\n');
    lines
        .map(|line| rewrite(line).unwrap_or_else(|| line.into()))
        .collect()
}

/// An instruction's opcode and operands.
fn words(line: &str) -> Vec<&str> {
    let words = line.split([' ', '\t', '\n', ',', ';']);
    words.filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn stack_memory_is_aligned_to_16_bytes_or_more() {
        let with = |alignment| format!("\talloca.u64 \t%rd2, %rd1, {alignment};\n");
        assert_eq!(
            [8, 32].map(|it| super::for_ptxas(&with(it))),
            [16, 32].map(with)
        );
    }

    #[test]
    fn only_a_signed_extremum_that_may_merge_and_may_read_a_negation_is_copied() {
        let is_copied = |header: &str, opcode: &str, second: &str, user: &str| {
            let ptx = format!(
                "{header} f(\n{{\nld.param.b64 %rd1, [f_param_0];\ncvt.u32.u64 %r1, %rd1;\n\
                 {opcode} %r4, %r3, {second};\n{user};\n}}"
            );
            super::for_ptxas(&ptx) != ptx
        };
        let outer = "max.s32 %r5, %r4, %r3";
        for opcode in ["max.s32", "min.s16", "max.relu.s32", "min.s32.relu"] {
            assert!(is_copied(".entry", opcode, "%r2", outer));
            assert!(!is_copied(".entry", opcode, "-7", outer));
        }
        for opcode in ["max.u32", "min.s64", "max.f32", "max.s16x2", "add.s32"] {
            assert!(!is_copied(".entry", opcode, "%r2", outer));
        }
        assert!(!is_copied(".entry", "max.s32", "%r1", outer));
        assert!(is_copied(".func", "max.s32", "%r1", outer));
        assert!(is_copied(".entry", "max.s32", "%r1", "mov.b32 %r1, %r4"));
        assert!(!is_copied(
            ".entry",
            "max.s32",
            "%r2",
            "setp.lt.s32 %p1, %r4, 3"
        ));
    }

    #[test]
    fn only_an_integer_negation_that_is_compared_changes() {
        let others =
            "\tneg.s32 \t%r3, %r1;\n\tneg.f32 \t%r4, %r1;\n\tsetp.gt.f32 \t%p1, %r4, %r1;\n";
        let end = "\tsetp.gt.s64 \t%p1, %rd3, %rd2;\n}\n{\n\tneg.s64 \t%rd2, %rd1;\n}\n";
        assert_eq!(
            super::for_ptxas(&format!("{{\n{others}\tneg.s64 \t%rd2, %rd1;\n{end}")),
            format!("{{\n{others}\tnot.b64 \t%rd2, %rd1;\n\tadd.s64 \t%rd2, %rd2, 1;\n{end}")
        );
    }
}
