//! An opcode's modifiers. Decoding takes those it knows, and any left over is an error.

use crate::types::Type;

/// The instructions that the simulator executes, in alphabetical order.
#[rustfmt::skip]
pub const INSTRUCTIONS: &[&str] = &[
    "abs", "activemask", "add", "addc", "alloca", "and", "atom", "bar", "barrier", "bfe", "bfi",
    "bfind", "bmsk", "bra", "brev", "brkpt", "brx", "call", "clz", "cnot", "copysign", "cos", "cp",
    "cvt", "cvta", "div", "dp2a", "dp4a", "elect", "ex2", "exit", "fence", "fma", "fns",
    "griddepcontrol", "isspacep", "ld", "ldmatrix", "ldu", "lg2", "lop3", "mad", "mad24", "madc",
    "match", "max", "membar", "min", "mma", "mov", "mul", "mul24", "nanosleep", "neg", "not", "or",
    "pmevent", "popc", "prefetch", "prefetchu", "prmt", "rcp", "red", "redux", "rem", "ret", "rsqrt",
    "sad", "selp", "set", "setp", "shf", "shfl", "shl", "shr", "sin", "slct", "sqrt", "st",
    "stackrestore", "stacksave", "sub", "subc", "szext", "tanh", "testp", "trap", "vote", "xor",
];

/// The rest of the PTX ISA. An opcode that is in neither list is a mistake in the text.
#[rustfmt::skip]
const NOT_SIMULATED: &[&str] = &[
    "applypriority", "clusterlaunchcontrol", "cp.async.bulk", "cp.async.mbarrier", "cp.reduce",
    "createpolicy", "discard", "getctarank", "istypep", "mapa", "mbarrier", "movmatrix", "multimem",
    "setmaxnreg", "stmatrix", "suld", "suq", "sured", "sust", "tcgen05", "tensormap", "tex", "tld4",
    "txq", "vabsdiff", "vabsdiff2", "vabsdiff4", "vadd", "vadd2", "vadd4", "vavrg2", "vavrg4", "vmad",
    "vmax", "vmax2", "vmax4", "vmin", "vmin2", "vmin4", "vset", "vset2", "vset4", "vshl", "vshr",
    "vsub", "vsub2", "vsub4", "wgmma", "wmma",
];

/// Whether `opcode` belongs to a family of PTX instructions that the simulator lacks.
pub fn is_not_simulated(opcode: &str) -> bool {
    let after = |family: &&str| opcode.strip_prefix(*family);
    (NOT_SIMULATED.iter().filter_map(after)).any(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The error is a message about the statement being decoded.
pub type Decoded<T> = Result<T, String>;

pub struct Opcode<'a> {
    pub text: &'a str,
    pub name: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        Self {
            text,
            name: parts.next().unwrap_or_default(),
            modifiers: parts.collect(),
        }
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn take<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, value) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(index, it)| Some((index, parse(it)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    /// Takes every modifier, for a decoder that works from the whole text.
    pub fn take_all(&mut self) -> &'a str {
        self.modifiers.clear();
        self.text
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn one_of<'n>(&mut self, names: &[&'n str]) -> Option<&'n str> {
        self.take(|modifier| names.iter().copied().find(|name| *name == modifier))
    }

    pub fn require<'n>(&mut self, names: &[&'n str]) -> Decoded<&'n str> {
        self.one_of(names)
            .ok_or_else(|| format!("`{}` needs one of .{}", self.text, names.join(", .")))
    }

    /// Takes the first type, which must pass `allowed`.
    pub fn ty(&mut self, allowed: impl Fn(Type) -> bool) -> Decoded<Type> {
        self.take(Type::parse)
            .filter(|&ty| allowed(ty))
            .ok_or_else(|| format!("`{}` has no type that the instruction supports", self.text))
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers
            .iter()
            .filter_map(|modifier| Type::parse(modifier))
            .any(Type::is_float)
    }

    pub fn unsupported<T>(&self) -> Decoded<T> {
        Err(format!(
            "the instruction `{}` is unknown or not supported",
            self.text
        ))
    }

    /// Whether `error` is about the modifiers, and not the operands. Only those errors quote the text.
    pub fn is_cause_of(&self, error: &str) -> bool {
        error.contains(&format!("`{}`", self.text))
    }

    pub fn finish(&self) -> Decoded<()> {
        match self.modifiers.first() {
            Some(modifier) => Err(format!("`.{modifier}` is not supported in `{}`", self.text)),
            None => Ok(()),
        }
    }
}
