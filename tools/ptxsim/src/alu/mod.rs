//! Instructions that compute one register from others. Each is a total function of its inputs.

mod bits;
mod compare;
mod convert;
mod float;
mod integer;
mod soft;

pub use compare::complement;
pub use integer::{Carrying, carrying};
pub use soft::{Format, Rounding};

use crate::address;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::opcode::{Decoded, Opcode};
use crate::types::{Kind, Space, Type};

pub const MAX_INPUTS: usize = 4;
pub type Inputs<'a> = [&'a Row; MAX_INPUTS];
type Kernel = Box<dyn Fn(&mut Row, &Inputs<'_>, Mask) + Send + Sync>;

/// What a scalar function must be to become an [`Operation`].
trait Scalar: Fn([u64; MAX_INPUTS]) -> u64 + Send + Sync + 'static {}
impl<F: Fn([u64; MAX_INPUTS]) -> u64 + Send + Sync + 'static> Scalar for F {}

/// An operation in which one input can make another irrelevant.
#[derive(Clone, Copy)]
pub enum Gate {
    Select,
    And,
    Or,
}

pub struct Operation {
    pub output: Type,
    pub inputs: Vec<Type>,
    /// The result is made of input bits, moved, masked or selected, so it counts as a copy.
    pub moves_bits: bool,
    /// No bit of the result depends on a higher bit of an input, as in a sum.
    pub carries_upward: bool,
    pub gate: Option<Gate>,
    kernel: Kernel,
}

impl Operation {
    /// Computes at least the lanes of `mask`, and may overwrite the others.
    #[inline]
    pub fn apply(&self, output: &mut Row, inputs: &Inputs<'_>, mask: Mask) {
        (self.kernel)(output, inputs, mask);
    }

    /// For rare or costly functions: one lane at a time, and only the active ones.
    fn scalar(output: Type, inputs: &[Type], function: impl Scalar) -> Self {
        Self::boxed(output, inputs, Box::new(function))
    }

    fn boxed(output: Type, inputs: &[Type], function: Box<dyn Scalar>) -> Self {
        let kernel: Kernel =
            Box::new(move |output, inputs, mask| sparse(&function, output, inputs, mask));
        Self {
            output,
            inputs: inputs.to_vec(),
            moves_bits: false,
            carries_upward: false,
            gate: None,
            kernel,
        }
    }

    /// Applies `function` to a scalar, or to both halves of a packed type.
    fn elementwise(ty: Type, arity: usize, function: impl Scalar) -> Self {
        let (half, inputs) = (ty.element(), &[ty; MAX_INPUTS][..arity]);
        let function: Box<dyn Scalar> = Box::new(function);
        if !ty.packed {
            return Self::boxed(ty, inputs, function);
        }
        Self::scalar(ty, inputs, move |values| {
            function(values) & half.mask()
                | function(values.map(|value| value >> half.bits)) << half.bits
        })
    }

    /// For common, cheap functions: the whole warp in the host's vector registers.
    fn vector(output: Type, inputs: &[Type], function: impl Scalar) -> Self {
        Self {
            output,
            inputs: inputs.to_vec(),
            moves_bits: false,
            carries_upward: false,
            gate: None,
            kernel: vectorize(function),
        }
    }

    fn carrying_upward(self) -> Self {
        Self {
            carries_upward: true,
            ..self
        }
    }

    fn moving_bits(self) -> Self {
        Self {
            moves_bits: true,
            ..self
        }
    }
}

#[inline(always)]
fn sparse(function: &impl Scalar, output: &mut Row, [a, b, c, d]: &Inputs<'_>, mask: Mask) {
    for lane in lanes::each(mask) {
        output[lane] = function([a[lane], b[lane], c[lane], d[lane]]);
    }
}

#[inline(always)]
fn dense(function: &impl Scalar, output: &mut Row, inputs: &Inputs<'_>, mask: Mask) {
    if mask.count_ones() <= 4 {
        return sparse(function, output, inputs, mask);
    }
    let [a, b, c, d] = *inputs;
    for lane in 0..WARP_SIZE {
        output[lane] = function([a[lane], b[lane], c[lane], d[lane]]);
    }
}

fn vectorize(function: impl Scalar) -> Kernel {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "avx2,fma,popcnt")]
        fn wide(function: &impl Scalar, output: &mut Row, inputs: &Inputs<'_>, mask: Mask) {
            dense(function, output, inputs, mask);
        }
        // SAFETY: the processor has the three features.
        return Box::new(move |output, inputs, mask| unsafe {
            wide(&function, output, inputs, mask)
        });
    }
    Box::new(move |output, inputs, mask| dense(&function, output, inputs, mask))
}

/// Decodes any opcode of this module, with its modifiers.
pub fn operation(text: &str) -> Decoded<Operation> {
    let opcode = &mut Opcode::new(text);
    let operation = match opcode.name {
        "cvt" => convert::convert(opcode),
        "setp" | "set" | "selp" | "slct" | "testp" => compare::operation(opcode),
        "isspacep" => is_space(opcode),
        "mov" | "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc"
        | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" | "prmt" => {
            bits::operation(opcode)
        }
        _ if opcode.has_float_type() => float::operation(opcode),
        _ => integer::operation(opcode),
    }?;
    let gate = match (opcode.name, operation.output) {
        ("selp", _) => Some(Gate::Select),
        ("and", Type::PRED) => Some(Gate::And),
        ("or", Type::PRED) => Some(Gate::Or),
        _ => None,
    };
    opcode.finish()?;
    Ok(Operation { gate, ..operation })
}

fn is_space(opcode: &mut Opcode<'_>) -> Decoded<Operation> {
    let Some(space) = opcode.take(Space::parse) else {
        return opcode.unsupported();
    };
    Ok(Operation::scalar(
        Type::PRED,
        &[Type::U64],
        move |[a, ..]| {
            // The ISA places the window of kernel parameters inside the global one.
            let found = address::space_of(a);
            u64::from(found == space || (found, space) == (Space::Parameter, Space::Global))
        },
    ))
}

/// Combines what memory or other lanes hold with a lane's operand.
pub type Combine = Box<dyn Fn(u64, u64) -> u64 + Send + Sync>;

/// The function of an atomic or a warp reduction. `flush` asks for subnormals to become zero.
pub fn combine(name: &str, ty: Type, flush: bool) -> Option<Combine> {
    let is_integer =
        matches!(ty.kind, Kind::Signed | Kind::Unsigned) && ty.bits >= 32 && !ty.packed;
    let is_bits = ty.kind == Kind::Bits && matches!(ty.bits, 32 | 64);
    let value = move |bits| ty.integer(bits);
    Some(match name {
        "add" | "min" | "max" if ty.is_float() => float::combine(name, ty, flush),
        "add" if is_integer => Box::new(u64::wrapping_add),
        "min" if is_integer => Box::new(move |a, b| value(a).min(value(b)) as u64),
        "max" if is_integer => Box::new(move |a, b| value(a).max(value(b)) as u64),
        "inc" if ty == Type::U32 => {
            Box::new(move |a, b| if value(a) >= value(b) { 0 } else { a + 1 })
        }
        "dec" if ty == Type::U32 => Box::new(move |a, b| {
            if value(a) == 0 || value(a) > value(b) {
                b
            } else {
                a - 1
            }
        }),
        "and" if is_bits => Box::new(|a, b| a & b),
        "or" if is_bits => Box::new(|a, b| a | b),
        "xor" if is_bits => Box::new(|a, b| a ^ b),
        _ => return None,
    })
}
