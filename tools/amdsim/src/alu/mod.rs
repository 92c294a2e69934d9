//! What each arithmetic instruction computes for one lane, after AMD's manuals of CDNA 2 and 3.
//!
//! A table gives a closure for each mnemonic. The closure's types tell `decode` how wide the operands
//! are and what a constant means. A `bool` is a lane's bit of a mask, or SCC in a scalar instruction.

/// Defines `MNEMONICS` and `find` for a table. After the mnemonic, a name may say ` clamp`.
macro_rules! operations {
    ($($($name:literal)|+ => $function:expr,)*) => {
        pub const MNEMONICS: &[&str] = &[$($($name,)+)*];

        pub fn find(name: &str) -> Option<super::Operation> {
            Some(match name {
                $($($name)|+ => super::Function::into_operation($function),)*
                _ => return None,
            })
        }
    };
}

mod compare;
mod division;
mod float;
mod format;
mod integer;
mod scalar;

use std::ops::Range;
use std::sync::Arc;

use half::f16;

pub use format::{Float, flush};

use crate::LANES;

/// An operand's value in each lane, in the low bits.
pub type Lanes = [u64; LANES];
pub const MAX_SOURCES: usize = 4;

/// How an instruction reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Flag,
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Self::Flag => 1,
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
        }
    }
}

/// The results of one instruction.
pub struct Output {
    pub values: Lanes,
    pub flags: u64,
}

type Apply = dyn Fn(&[Lanes; MAX_SOURCES], Range<usize>, &mut Output) + Send + Sync;

#[derive(Clone)]
pub struct Operation {
    pub sources: &'static [Type],
    pub value: Option<Type>,
    pub has_flag: bool,
    /// Computes a range of lanes. Inactive ones may be among them, so no input makes it panic.
    pub apply: Arc<Apply>,
}

/// The operation of a mnemonic without its encoding's suffix.
pub fn find(name: &str) -> Option<Operation> {
    let tables = [scalar::find, integer::find, float::find, compare::find];
    tables.into_iter().find_map(|find| find(name))
}

/// The arithmetic instructions, apart from comparisons and packed forms.
pub fn mnemonics() -> impl Iterator<Item = &'static str> {
    let tables = [scalar::MNEMONICS, integer::MNEMONICS, float::MNEMONICS];
    tables.into_iter().flatten().copied()
}

pub trait Value: Copy + 'static {
    const TYPE: Type;
    fn from_lane(bits: u64) -> Self;
    fn to_lane(self) -> u64;
}

/// A value, a flag or both.
trait Outcome {
    const VALUE: Option<Type>;
    const HAS_FLAG: bool;
    fn split(self) -> (u64, bool);
}

macro_rules! values {
    ($($type:ty: $kind:ident, $bits:ty, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const TYPE: Type = Type::$kind(<$bits>::BITS);
            #[inline]
            fn from_lane(bits: u64) -> Self {
                $from(bits as $bits)
            }
            #[inline]
            fn to_lane(self) -> u64 {
                $to(self).into()
            }
        }

        impl Outcome for $type {
            const VALUE: Option<Type> = Some(Self::TYPE);
            const HAS_FLAG: bool = false;
            #[inline]
            fn split(self) -> (u64, bool) {
                (self.to_lane(), false)
            }
        }
    )*};
}

values! {
    u16: Unsigned, u16, u16::from, u16::from;
    u32: Unsigned, u32, u32::from, u32::from;
    u64: Unsigned, u64, u64::from, u64::from;
    i16: Signed, u16, u16::cast_signed, i16::cast_unsigned;
    i32: Signed, u32, u32::cast_signed, i32::cast_unsigned;
    i64: Signed, u64, u64::cast_signed, i64::cast_unsigned;
    f16: Float, u16, f16::from_bits, f16::to_bits;
    f32: Float, u32, f32::from_bits, f32::to_bits;
    f64: Float, u64, f64::from_bits, f64::to_bits;
}

impl Value for bool {
    const TYPE: Type = Type::Flag;
    #[inline]
    fn from_lane(bits: u64) -> Self {
        bits & 1 == 1
    }
    #[inline]
    fn to_lane(self) -> u64 {
        self.into()
    }
}

impl Outcome for bool {
    const VALUE: Option<Type> = None;
    const HAS_FLAG: bool = true;
    #[inline]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const HAS_FLAG: bool = true;
    #[inline]
    fn split(self) -> (u64, bool) {
        (self.0.to_lane(), self.1)
    }
}

/// A function of one lane's `Sources`.
trait Function<Sources> {
    fn into_operation(self) -> Operation;
}

macro_rules! functions {
    ($(($($source:ident $index:tt),+))*) => {$(
        impl<F, R: Outcome, $($source: Value),+> Function<($($source,)+)> for F
        where
            F: Fn($($source),+) -> R + Send + Sync + 'static,
        {
            fn into_operation(self) -> Operation {
                let apply = move |sources: &[Lanes; _], lanes: Range<usize>, output: &mut Output| {
                    let mut flags = 0;
                    for lane in lanes.start..lanes.end.min(LANES) {
                        let (value, flag) = self($($source::from_lane(sources[$index][lane])),+).split();
                        output.values[lane] = value;
                        flags |= u64::from(flag) << lane;
                    }
                    output.flags = flags;
                };
                Operation {
                    sources: const { &[$($source::TYPE),+] },
                    value: R::VALUE,
                    has_flag: R::HAS_FLAG,
                    apply: Arc::new(apply),
                }
            }
        }
    )*};
}

functions! { (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }
