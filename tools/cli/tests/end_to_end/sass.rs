//! Runs a small integer kernel from `nvdisasm`'s listing, in one thread, to see what `ptxas` made of it.
//!
//! NVIDIA does not document these instructions. Only those of the tests' kernels are here, and any
//! other panics.

use std::collections::HashMap;

/// The instructions and labels of a listing, without addresses and semicolons.
pub fn lines(listing: &str) -> Vec<&str> {
    let lines = listing
        .lines()
        .map(str::trim)
        .filter_map(|line| match line.strip_prefix("/*") {
            Some(rest) => Some(rest.split_once("*/")?.1.trim_matches([' ', ';'])),
            None => line.strip_suffix(':'),
        });
    lines.collect()
}

#[derive(Default)]
struct Thread<'a> {
    /// Predicates too.
    registers: HashMap<&'a str, i32>,
}

impl Thread<'_> {
    fn read(&self, operand: &str) -> i32 {
        let operand = operand.trim_end_matches(".reuse");
        match operand.split_at(1) {
            _ if operand == "RZ" => 0,
            _ if operand == "PT" => 1,
            ("-", rest) => self.read(rest).wrapping_neg(),
            ("!", rest) => 1 - self.read(rest),
            ("0", rest) => u32::from_str_radix(&rest[1..], 16).unwrap() as i32,
            _ => self.registers[operand],
        }
    }
}

/// Runs `kernel`, which loads from the 32-bit `inputs` at its one pointer. Gives all that it stores.
pub fn run(listing: &str, kernel: &str, inputs: &[i32]) -> Vec<i32> {
    let code = lines(listing);
    let find = |label: &str| code.iter().position(|line| *line == label).unwrap();
    let (mut thread, mut stored) = (Thread::default(), Vec::new());
    let mut next = find(&format!(".text.{kernel}"));
    while stored.len() < 1000 {
        let line = code[next];
        next += 1;
        let mut words = Vec::from_iter(line.split([' ', ',']).filter(|word| !word.is_empty()));
        if let Some(guard) = words[0].strip_prefix('@') {
            if thread.read(guard) == 0 {
                continue;
            }
            words.remove(0);
        }
        // From sm_100 on, some name predicates for results that are not wanted.
        if words[0].starts_with("IADD3") || words[0].starts_with("VIMNMX") {
            while words[2] == "PT" {
                words.remove(2);
            }
        }
        let parts = Vec::from_iter(words[0].split('.'));
        let at = |index: usize| thread.read(words[index]);
        let value = match parts[..] {
            // Labels, and the loads of the pointer.
            ["" | "LDC" | "LDCU" | "ULDC" | "NOP", ..] => continue,
            ["EXIT"] => break,
            ["BRA"] => {
                next = find(words[1].trim_matches(['`', '(', ')']));
                continue;
            }
            ["STG", ..] => {
                let is_narrow = parts.contains(&"U16");
                stored.push(if is_narrow {
                    (at(2) as i16).into()
                } else {
                    at(2)
                });
                continue;
            }
            ["LDG", ..] => {
                let offset = words[2].trim_end_matches(']').split_once('+');
                inputs[offset.map_or(0, |(_, bytes)| thread.read(bytes) as usize / 4)]
            }
            ["MOV"] => at(2),
            ["IABS"] => at(2).wrapping_abs(),
            ["VIADD"] => at(2).wrapping_add(at(3)),
            ["IADD3"] => at(2).wrapping_add(at(3)).wrapping_add(at(4)),
            ["IMAD"] | ["IMAD", "MOV" | "IADD", ..] => {
                at(2).wrapping_mul(at(3)).wrapping_add(at(4))
            }
            ["LOP3", "LUT"] => look_up([at(2), at(3), at(4)], at(5)),
            ["PLOP3", "LUT"] => look_up([at(3), at(4), at(5)], at(6)) & 1,
            ["PRMT"] => permute(at(2), at(3), at(4)),
            ["ISETP", relation, join @ ("AND" | "OR")] => {
                let holds = match relation {
                    "GT" => at(3) > at(4),
                    "NE" => at(3) != at(4),
                    _ => panic!("unknown comparison: {line}"),
                };
                if join == "OR" {
                    i32::from(holds) | at(5)
                } else {
                    i32::from(holds) & at(5)
                }
            }
            ["VIMNMX" | "VIMNMX3" | "VIADDMNMX", ref modifiers @ ..] => {
                let mut values = Vec::from_iter((2..words.len() - 1).map(at));
                if parts[0] == "VIADDMNMX" {
                    values = vec![values[0].wrapping_add(values[1]), values[2]];
                }
                extremum(values, at(words.len() - 1) != 0, modifiers)
            }
            _ => panic!("unknown instruction: {line}"),
        };
        thread.registers.insert(words[1], value);
    }
    stored
}

/// Of two halves, only the low one is worked out.
fn extremum(values: Vec<i32>, is_minimum: bool, modifiers: &[&str]) -> i32 {
    let values = values.into_iter().map(|value| match modifiers {
        ["S16x2"] => i64::from(value as i16),
        ["U32"] => i64::from(value as u32),
        ["RELU"] => i64::from(value.max(0)),
        [] => i64::from(value),
        _ => panic!("unknown modifiers: {modifiers:?}"),
    });
    let extremum = if is_minimum {
        values.min()
    } else {
        values.max()
    };
    extremum.unwrap() as i32
}

/// Applies a truth table to each bit of three words, as PTX's `lop3` does.
fn look_up(words: [i32; 3], table: i32) -> i32 {
    let row = |bit: i32| words.iter().fold(0, |row, word| row << 1 | word >> bit & 1);
    (0..32).fold(0, |result, bit| result | (table >> row(bit) & 1) << bit)
}

/// Picks four bytes, or their signs, as PTX's `prmt` does.
fn permute(low: i32, selector: i32, high: i32) -> i32 {
    let bytes = [low.to_le_bytes(), high.to_le_bytes()].concat();
    i32::from_le_bytes([0, 4, 8, 12].map(|shift| {
        let byte = bytes[(selector >> shift & 7) as usize];
        if selector >> shift & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        }
    }))
}
