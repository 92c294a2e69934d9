//! From symbols to the names in the user's source.

use crate::Kernel;

/// A name of C++, Rust or Fortran as its author wrote it. Any other stays as it is.
pub fn demangle(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        format!("{name:#}")
    } else if let Some(scopes) = symbol.strip_prefix("_Q") {
        // flang puts a capital before each name in the path, and the names in lower case.
        let names = scopes.split(|letter: char| letter.is_ascii_uppercase());
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        names.join("::")
    } else {
        // Without the prefix, a C function named `f` would be read as the type `float`.
        let parsed = symbol
            .starts_with("_Z")
            .then(|| cpp_demangle::Symbol::new(symbol));
        let name = parsed.and_then(|parsed| parsed.ok()?.demangle().ok());
        name.unwrap_or_else(|| symbol.to_owned())
    }
}

/// The name of a C++ function, starting with its outermost scope and not with its result's type.
pub fn qualified_name(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
    parsed.demangle_with_options(&options).ok()
}

/// The enclosing function and the line of the target region that `symbol` is, or is a part of.
///
/// clang names one `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`, and its parts by adding to that.
pub fn target_region(symbol: &str) -> Option<(String, u32)> {
    target_region_symbol(symbol).map(|(function, line)| (demangle(function), line))
}

/// The same, with the function's own symbol.
pub fn target_region_symbol(symbol: &str) -> Option<(&str, u32)> {
    let rest = symbol.strip_prefix(Kernel::PREFIX)?;
    let rest = rest.splitn(3, '_').nth(2)?;
    rest.rmatch_indices("_l").find_map(|(at, marker)| {
        let line = rest[at + marker.len()..].split(['_', '.', '$']).next()?;
        Some((&rest[..at], line.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_named_after_its_function_and_line() {
        for (rest, name, line) in [
            ("f_l3_1", "f", 3),
            ("my_loop_l2_l14_omp_outlined.3", "my_loop_l2", 14),
            (
                "_ZN4grid5sweepIdEEvPT__l7",
                "void grid::sweep<double>(double*)",
                7,
            ),
            ("_QMheatPstep_l21", "heat::step", 21),
        ] {
            let symbol = format!("__omp_offloading_fe00_51006e_{rest}");
            assert_eq!(target_region(&symbol), Some((name.into(), line)));
        }
        assert_eq!(target_region("dot_l2"), None);
    }
}
