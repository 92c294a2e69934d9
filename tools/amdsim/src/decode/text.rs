//! One line of the disassembler, as a mnemonic, operands and modifiers.
//!
//! The decoder takes each word that it understands. One that is left over is an error, so no modifier
//! is ignored by accident.

use std::collections::VecDeque;

use super::operand::integer;
use super::{FIRST_ACCUMULATOR, Operand, Registers, Result, WORD};
use crate::alu::Type;

const ENCODINGS: [&str; 3] = ["_e32", "_e64", "_sdwa"];

pub struct Text<'a> {
    /// Without the suffix that names the encoding.
    pub mnemonic: &'a str,
    operands: VecDeque<Word<'a>>,
    modifiers: Vec<&'a str>,
}

/// An operand without the signs around it.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    bare: &'a str,
    pub is_negated: bool,
    pub is_absolute: bool,
    pub is_sign_extended: bool,
}

/// What is between the parentheses of `name(...)`.
fn call<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    word.strip_prefix(name)?
        .strip_prefix('(')?
        .strip_suffix(')')
}

impl<'a> Word<'a> {
    fn unwrap(word: &'a str) -> Self {
        // A minus before a digit belongs to the constant.
        let after_minus = (word.strip_prefix('-'))
            .filter(|rest| !rest.starts_with(|first: char| first.is_ascii_digit()));
        let negated = call(word, "neg").or(after_minus);
        let word = negated.unwrap_or(word);
        let absolute = call(word, "abs").or_else(|| word.strip_prefix('|')?.strip_suffix('|'));
        let extended = call(word, "sext");
        Self {
            bare: absolute.or(extended).unwrap_or(word),
            is_negated: negated.is_some(),
            is_absolute: absolute.is_some(),
            is_sign_extended: extended.is_some(),
        }
    }

    pub fn operand(self, ty: Type) -> Result<Operand> {
        Operand::parse(self.bare, ty).ok_or_else(|| format!("the operand {}", self.bare))
    }
}

impl<'a> Text<'a> {
    pub fn split(line: &'a str) -> Self {
        let mut depth = 0;
        let ends_word = |character| {
            depth += i32::from(matches!(character, '(' | '['));
            depth -= i32::from(matches!(character, ')' | ']'));
            depth == 0 && matches!(character, ',' | ' ' | '\t')
        };
        let mut words = line.split(ends_word).filter(|word| !word.is_empty());
        let mnemonic = words.next().unwrap_or_default();
        let (operands, modifiers): (Vec<_>, _) =
            words.partition(|word| Word::unwrap(word).operand(WORD).is_ok());
        Self {
            mnemonic: (ENCODINGS.iter().find_map(|it| mnemonic.strip_suffix(it)))
                .unwrap_or(mnemonic),
            operands: operands.into_iter().map(Word::unwrap).collect(),
            modifiers,
        }
    }

    /// How many vector registers, and how many accumulation registers, hold all of its operands.
    pub fn registers_needed(&self) -> [u16; 2] {
        let mut needed = [0; 2];
        for word in &self.operands {
            if let Ok(Operand::Vector(Registers { first, count })) = word.operand(WORD) {
                let file = &mut needed[usize::from(first >= FIRST_ACCUMULATOR)];
                *file = (*file).max(first % FIRST_ACCUMULATOR + count);
            }
        }
        needed
    }

    pub fn unknown(&self) -> String {
        format!("the instruction {}", self.mnemonic)
    }

    fn unknown_form(&self) -> String {
        match self.modifiers.first() {
            Some(word) => format!("{} with {word}", self.mnemonic),
            None => format!("this form of {}", self.mnemonic),
        }
    }

    pub fn has_operands(&self) -> bool {
        !self.operands.is_empty()
    }

    pub fn word(&mut self) -> Result<Word<'a>> {
        self.operands.pop_front().ok_or_else(|| self.unknown_form())
    }

    pub fn operand(&mut self, ty: Type) -> Result<Operand> {
        self.word()?.operand(ty)
    }

    pub fn scalars(&mut self) -> Result<Registers> {
        match self.operand(WORD)? {
            Operand::Scalar(registers) => Ok(registers),
            _ => Err(self.unknown_form()),
        }
    }

    pub fn vectors(&mut self) -> Result<Registers> {
        match self.operand(WORD)? {
            Operand::Vector(registers) => Ok(registers),
            _ => Err(self.unknown_form()),
        }
    }

    pub fn constant(&mut self) -> Result<u64> {
        match self.operand(WORD)? {
            Operand::Constant(value) => Ok(value),
            _ => Err(self.unknown_form()),
        }
    }

    fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let index = self
            .modifiers
            .iter()
            .position(|word| read(word).is_some())?;
        read(self.modifiers.remove(index))
    }

    pub fn take_flag(&mut self, name: &str) -> bool {
        self.take(|word| (word == name).then_some(())).is_some()
    }

    /// The value of `name:VALUE`.
    pub fn take_value(&mut self, name: &str) -> Option<&'a str> {
        self.take(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }

    /// The arguments of `name(...)`.
    pub fn take_call(&mut self, name: &str) -> Option<&'a str> {
        self.take(|word| call(word, name))
    }

    /// The value of `name:NUMBER`, which is left out when it is 0.
    pub fn take_number(&mut self, name: &str) -> Result<i64> {
        let value = self.take_value(name).unwrap_or("0");
        integer(value).ok_or_else(|| format!("{name}:{value}"))
    }

    /// The bits of `name:[A,B,...]`, the first lowest.
    pub fn take_bits(&mut self, name: &str) -> Option<u32> {
        let digits = self.take_value(name)?.trim_matches(['[', ']']).rsplit(',');
        Some(digits.fold(0, |bits, digit| bits << 1 | u32::from(digit == "1")))
    }

    /// Gives `result`, for an instruction whose other words make no difference here.
    pub fn ignore_rest<T>(&mut self, result: T) -> T {
        self.operands.clear();
        self.modifiers.clear();
        result
    }

    pub fn finish(self) -> Result<()> {
        match self.operands.is_empty() && self.modifiers.is_empty() {
            true => Ok(()),
            false => Err(self.unknown_form()),
        }
    }
}
