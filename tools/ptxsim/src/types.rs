//! PTX's fundamental types and state spaces.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    Predicate,
}

/// A register holds a value in its low bits; whoever reads it ignores the bits above the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    /// Two values of half the width, as in `.f16x2`.
    pub packed: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);
    pub const S32: Self = Self::new(Kind::Signed, 32);
    pub const U64: Self = Self::new(Kind::Unsigned, 64);
    pub const F32: Self = Self::new(Kind::Float, 32);
    pub const F64: Self = Self::new(Kind::Float, 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self {
            kind,
            bits,
            packed: false,
        }
    }

    /// Reads a type's name without its dot.
    pub fn parse(name: &str) -> Option<Self> {
        if name == "pred" {
            return Some(Self::PRED);
        }
        let scalar = name.strip_suffix("x2").unwrap_or(name);
        let packed = scalar != name;
        let (prefix, width) = scalar.split_at(scalar.find(|c: char| c.is_ascii_digit())?);
        let kind = match (prefix, width, packed) {
            ("b", "8" | "16" | "32" | "64" | "128", false) => Kind::Bits,
            ("u", "8" | "32" | "64", false) | ("u", "16", _) => Kind::Unsigned,
            ("s", "8" | "32" | "64", false) | ("s", "16", _) => Kind::Signed,
            ("f", "64", false) | ("f", "16" | "32", _) => Kind::Float,
            ("bf", "16", _) => Kind::BrainFloat,
            _ => return None,
        };
        let bits = width.parse::<u32>().ok()? << u32::from(packed);
        Some(Self { kind, bits, packed })
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits.div_ceil(8))
    }

    /// One half of a packed type, or the type itself.
    pub fn element(self) -> Self {
        Self::new(self.kind, self.bits >> u32::from(self.packed))
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BrainFloat)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The bits of a register that the type occupies.
    #[inline]
    pub const fn mask(self) -> u64 {
        low_bits(self.bits)
    }

    /// Widens a value of this type to 64 bits, by its sign if it is signed.
    #[inline]
    pub fn extender(self) -> impl Fn(u64) -> u64 + Copy + Send + Sync + 'static {
        let mask = self.mask();
        let sign = if self.is_signed() {
            mask ^ mask >> 1
        } else {
            0
        };
        move |value| ((value & mask) ^ sign).wrapping_sub(sign)
    }

    /// The number that a register of this integer type stands for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        let wide = self.extender()(value);
        if self.is_signed() {
            i128::from(wide as i64)
        } else {
            i128::from(wide)
        }
    }

    /// The nearest value of this integer type.
    pub fn saturate(self, value: i128) -> u64 {
        let greatest = i128::from(self.mask() >> u32::from(self.is_signed()));
        let least = if self.is_signed() { -greatest - 1 } else { 0 };
        value.clamp(least, greatest) as u64
    }
}

#[inline]
pub const fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Constant,
    Parameter,
}

impl Space {
    /// Reads a space's name without its dot. A cluster is always one block here.
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "local" => Self::Local,
            "const" => Self::Constant,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            _ => return None,
        })
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Constant => "constant",
            Self::Parameter => "parameter",
        })
    }
}
