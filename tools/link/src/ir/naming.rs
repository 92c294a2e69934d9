//! How messages speak of kernels, functions and places.

use devicertl_llvm::Instruction;
use devicertl_toolkit::target_region;

use super::lines;
use super::names::FORTRAN_PREFIX;

/// A function as its author knows it. clang's parts of a target region go by that region.
pub fn describe(symbol: &str) -> String {
    match target_region(symbol) {
        Some((function, line)) => format!("the target region of `{function}` at line {line}"),
        None => format!("`{}`", demangle(symbol)),
    }
}

/// The source's name for a symbol. The step and LLVM name a copy by adding to the original's name.
pub fn demangle(symbol: &str) -> String {
    // `$_` is part of a lambda's.
    let is_suffix = |&(at, _): &(usize, &str)| !symbol[at..].starts_with("$_");
    let end = symbol.match_indices(['.', '$']).find(is_suffix);
    devicertl_toolkit::demangle(end.map_or(symbol, |(at, _)| &symbol[..at]))
}

/// The function that `instruction` is in and, with line tables, its line.
pub fn locate(instruction: Instruction<'_>) -> String {
    let function = describe(&instruction.function().name());
    let lines = instruction.source_lines().into_iter();
    let lines: Vec<_> = lines
        .filter(|(file, _)| !lines::is_invented(file))
        .map(|(file, line)| format!("{}:{line}", file.display()))
        .collect();
    match lines.is_empty() {
        true => function,
        false => format!("{function} ({})", lines.join(", called at ")),
    }
}

/// What the program has written, if `symbol` is an entry point of flang's runtime.
pub fn fortran_name(symbol: &str) -> Option<String> {
    const STATEMENTS: [(&str, &str); 6] = [
        ("ioBeginUnformatted", "unformatted input or output"),
        ("ioBeginInternal", "input or output on a character variable"),
        ("ioBeginOpen", "`open`"),
        ("ioInput", "`read`"),
        ("ioBeginExternalListInput", "`read`"),
        ("io", "a form of input or output"),
    ];
    /// What follows an intrinsic's name in those of its variants.
    const VARIANTS: [&str; 7] = [
        "Dim",
        "Integer",
        "Real",
        "Complex",
        "Character",
        "Logical",
        "Vector",
    ];
    let name = symbol.strip_prefix(FORTRAN_PREFIX)?;
    if let Some((_, statement)) = STATEMENTS.iter().find(|it| name.starts_with(it.0)) {
        return Some((*statement).into());
    }
    let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
    let name = VARIANTS
        .iter()
        .find_map(|it| name.strip_suffix(it))
        .unwrap_or(name);
    let mut words = String::new();
    for letter in name.chars() {
        words.extend((letter.is_ascii_uppercase() && words.len() > 1).then_some('_'));
        words.push(letter.to_ascii_lowercase());
    }
    Some(format!("this form of `{words}`"))
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn an_entry_point_has_its_name_in_fortran() {
        let name = |symbol| super::fortran_name(symbol).unwrap_or_default();
        assert_eq!(
            name("_FortranARandomNumber"),
            "this form of `random_number`"
        );
        assert_eq!(name("_FortranAIAllDim"), "this form of `iall`");
        assert_eq!(name("_FortranASumReal16"), "this form of `sum`");
        assert_eq!(
            name("_FortranAioBeginUnformattedOutput"),
            "unformatted input or output"
        );
        assert_eq!(name("sum"), "");
    }

    #[test]
    fn names_are_those_of_the_source() {
        assert_eq!(describe("_Z5twicei.2"), "`twice(int)`");
        assert_eq!(describe("f"), "`f`");
        assert_eq!(describe("_Z1fIZ1gvE3$_0Evv$1"), "`void f<g()::$_0>()`");
        assert_eq!(
            describe("__omp_offloading_fe00_51_my_loop_l2_l14_omp_outlined.3"),
            "the target region of `my_loop_l2` at line 14"
        );
    }
}
