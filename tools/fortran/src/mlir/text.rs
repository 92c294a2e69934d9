//! The pieces of MLIR's text that types and attributes are made of.

/// The length of the string literal that `text` starts with.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// The length of the start of `text` that ends at one of `stops` outside all brackets, or at a bracket
/// that it has not opened.
pub fn balanced_length(text: &str, stops: &[u8]) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if depth == 0 && stops.contains(&byte) => break,
            b'"' => at += string_length(&bytes[at..]) - 1,
            b'-' if bytes.get(at + 1) == Some(&b'>') => at += 1,
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' if depth == 0 => break,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The parts of `text` between its outermost commas, up to a bracket that it has not opened.
pub fn items(mut text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    loop {
        let (item, rest) = text.split_at(balanced_length(text, b","));
        items.extend(Some(item.trim()).filter(|it| !it.is_empty()));
        match rest.strip_prefix(',') {
            Some(rest) => text = rest,
            None => return items,
        }
    }
}

/// The elements of `[a, b]` or of `array<i32: 1, 2>`.
pub fn list(text: &str) -> Vec<&str> {
    let inside = text.strip_prefix('[');
    items(inside.unwrap_or_else(|| text.split_once(':').unwrap_or_default().1))
}

pub fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// The text of the string literal that `literal` starts with.
pub fn unquoted(literal: &str) -> String {
    let literal = literal.as_bytes();
    let end = string_length(literal).saturating_sub(1);
    let (mut rest, mut bytes) = (literal.get(1..end).unwrap_or_default(), Vec::new());
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|it| it as u8);
    while let Some((&first, after)) = rest.split_first() {
        let (byte, length) = match (first, after) {
            (b'\\', [high, low, ..]) if digit(high).and(digit(low)).is_some() => {
                (digit(high).unwrap_or(0) << 4 | digit(low).unwrap_or(0), 3)
            }
            (b'\\', [escaped, ..]) => (*escaped, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn name_length(text: &str) -> usize {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$.-".contains(byte);
    text.bytes().take_while(is_part).count()
}

/// The symbols that an attribute refers to.
pub fn symbols_in(mut text: &str) -> Vec<String> {
    let mut symbols = Vec::new();
    while let Some(at) = text.find(['@', '"']) {
        let (is_symbol, rest) = (text[at..].starts_with('@'), &text[at + 1..]);
        text = match is_symbol {
            true if rest.starts_with('"') => {
                symbols.push(unquoted(rest));
                rest
            }
            true => {
                symbols.push(rest[..name_length(rest)].to_owned());
                rest
            }
            false => &text[at + string_length(&text.as_bytes()[at..])..],
        };
    }
    symbols
}

/// The alias that `location` starts from, unless it names a file first.
pub fn first_location_alias(location: &str) -> Option<&str> {
    // The metadata of a fused location comes before its parts.
    let parts = match location.strip_prefix("loc(fused<") {
        Some(rest) => &rest[balanced_length(rest, b"")..],
        None => location,
    };
    let rest = &parts[parts.find(['#', '"'])?..];
    Some(&rest[..1 + name_length(rest.strip_prefix('#')?)])
}

pub fn file_and_line(location: &str) -> Option<(String, u32)> {
    let literal = &location[location.find('"')?..];
    let numbers = &literal[string_length(literal.as_bytes())..];
    Some((unquoted(literal), numbers.split(':').nth(1)?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn commas_inside_brackets_and_strings_separate_nothing() {
        let text = r#"[(i32, f32) -> (), "a, \"b>", !fir.char<1,?>]"#;
        let parts = ["(i32, f32) -> ()", r#""a, \"b>""#, "!fir.char<1,?>"];
        assert_eq!(list(text), parts);
        assert_eq!(list("array<i32: 1, 0>"), ["1", "0"]);
        assert!(list("array<i1>").is_empty());
    }

    #[test]
    fn a_string_has_no_symbols() {
        let text = r#"[@a.omp, "mail@b", @"c@d"]"#;
        assert_eq!(symbols_in(text), ["a.omp", "c@d"]);
    }

    proptest! {
        #[test]
        fn any_text_comes_back_from_its_literal(text: String, after: String) {
            let literal = quoted(&text);
            prop_assert_eq!(balanced_length(&format!("{literal},{after}"), b","), literal.len());
            prop_assert_eq!(unquoted(&literal), text);
        }
    }
}
