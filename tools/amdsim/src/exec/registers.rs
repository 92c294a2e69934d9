//! A wave's registers, each with a shadow that finds the use of unwritten ones.
//!
//! Correct code reads unwritten registers all the time: it saves them, and passes on values of which
//! only a part is set. So a read is no fault. Instead the wave runs twice over, once from registers full
//! of garbage and once, in the shadow, from zeros. Where the two disagree on an address, a branch or
//! EXEC, the program depends on what a register held before the wave started.

use ptxsim_common::random::{garbage, mix};

use crate::chip::lanes_of;
use crate::decode::{EXEC, FIRST_ACCUMULATOR, Operand, Registers, SCALARS, SCC};
use crate::report::{Fault, Result};
use crate::{Descriptor, LANES};

/// A value in the real run and in the shadow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shadowed<T> {
    pub real: T,
    pub shadow: T,
}

impl<T: Copy + PartialEq> Shadowed<T> {
    #[inline]
    pub fn certain(value: T) -> Self {
        Self {
            real: value,
            shadow: value,
        }
    }

    #[inline]
    pub fn map<U>(self, change: impl Fn(T) -> U) -> Shadowed<U> {
        Shadowed {
            real: change(self.real),
            shadow: change(self.shadow),
        }
    }

    #[inline]
    pub fn with<U, V>(self, other: Shadowed<U>, join: impl Fn(T, U) -> V) -> Shadowed<V> {
        Shadowed {
            real: join(self.real, other.real),
            shadow: join(self.shadow, other.shadow),
        }
    }

    /// The value, which decides `what`.
    #[inline]
    pub fn decide(self, what: &str) -> Result<T> {
        match self.real == self.shadow {
            true => Ok(self.real),
            false => Err(Fault::unwritten(what)),
        }
    }
}

#[inline]
fn joined(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// One word for each lane: a vector register, or a word of the stack.
#[derive(Clone)]
pub struct Row {
    pub real: [u32; LANES],
    /// The lanes in which the shadow has another value. Only those have theirs in `shadow`.
    pub differing: u64,
    shadow: [u32; LANES],
}

impl Row {
    /// Garbage, which the shadow has as zeros in the `differing` lanes.
    pub fn garbage(seed: u64, position: usize, differing: u64) -> Self {
        let word = garbage(seed, position as u64) as u32;
        let real = std::array::from_fn(|lane| word ^ ((lane as u32) << 1));
        Self {
            real,
            differing,
            shadow: [0; LANES],
        }
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Shadowed<u32> {
        let real = self.real[lane];
        let shadow = if self.differing >> lane & 1 == 1 {
            self.shadow[lane]
        } else {
            real
        };
        Shadowed { real, shadow }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, value: Shadowed<u32>) {
        (self.real[lane], self.shadow[lane]) = (value.real, value.shadow);
        self.differing =
            self.differing & !(1 << lane) | u64::from(value.real != value.shadow) << lane;
    }

    /// Sets the `active` lanes to values on which the shadow agrees.
    #[inline]
    pub fn set_certain(&mut self, active: u64, values: &[u64; LANES], shift: u32) {
        match active {
            u64::MAX => self.real = values.map(|value| (value >> shift) as u32),
            _ => lanes_of(active).for_each(|lane| self.real[lane] = (values[lane] >> shift) as u32),
        }
        self.differing &= !active;
    }

    pub fn hash_into(&self, state: u64) -> u64 {
        let (pairs, _) = self.real.as_chunks::<2>();
        (pairs.iter()).fold(state, |state, &[low, high]| mix(state, joined(low, high)))
    }
}

pub struct RegisterFile {
    pub scalars: [Shadowed<u32>; SCALARS],
    /// The vector registers, and then the accumulation registers.
    rows: Vec<Row>,
    /// How many there are of each.
    pub counts: [u16; 2],
}

impl RegisterFile {
    pub fn new(kernel: &Descriptor, seed: u64) -> Self {
        let total = kernel.vector_registers() as u16;
        let vectors = total.min(kernel.first_accumulator() as u16);
        let scalar = |index| Shadowed {
            real: garbage(!seed, index as u64) as u32,
            shadow: 0,
        };
        let mut file = Self {
            scalars: std::array::from_fn(scalar),
            rows: (0..total.into())
                .map(|index| Row::garbage(seed, index, u64::MAX))
                .collect(),
            counts: [vectors, total - vectors],
        };
        file.set_scalars(
            Registers {
                first: SCC,
                count: 2,
            },
            Shadowed { real: 1, shadow: 0 },
        );
        file
    }

    #[inline]
    fn position(&self, number: u16) -> usize {
        match number.checked_sub(FIRST_ACCUMULATOR) {
            Some(accumulator) => usize::from(self.counts[0] + accumulator),
            None => number.into(),
        }
    }

    #[inline]
    pub fn row(&self, number: u16) -> &Row {
        &self.rows[self.position(number)]
    }

    #[inline]
    pub fn row_mut(&mut self, number: u16) -> &mut Row {
        let position = self.position(number);
        &mut self.rows[position]
    }

    /// The active lanes. The scheduler sees to it that the shadow has the same.
    #[inline]
    pub fn exec(&self) -> u64 {
        self.get(Operand::pair(EXEC), 0).real
    }

    /// The value of an operand of up to 64 bits in `lane`.
    #[inline]
    pub fn get(&self, operand: Operand, lane: usize) -> Shadowed<u64> {
        let (low, high) = match operand {
            Operand::Scalar(Registers { first, count }) => {
                let first = usize::from(first);
                (
                    self.scalars[first],
                    (count > 1).then(|| self.scalars[first + 1]),
                )
            }
            Operand::Vector(Registers { first, count }) => (
                self.row(first).get(lane),
                (count > 1).then(|| self.row(first + 1).get(lane)),
            ),
            Operand::Constant(value) => return Shadowed::certain(value),
            Operand::LanesBelow => return Shadowed::certain((1 << lane) - 1),
        };
        low.with(high.unwrap_or_default(), joined)
    }

    /// Writes one or two registers. Nothing else can be a destination.
    #[inline]
    pub fn set(&mut self, operand: Operand, lane: usize, value: Shadowed<u64>) {
        match operand {
            Operand::Scalar(registers) => self.set_scalars(registers, value),
            Operand::Vector(Registers { first, count }) => {
                for word in 0..count.min(2) {
                    (self.row_mut(first + word))
                        .set(lane, value.map(|it| (it >> (32 * word)) as u32));
                }
            }
            Operand::Constant(_) | Operand::LanesBelow => {}
        }
    }

    #[inline]
    pub fn set_scalars(&mut self, Registers { first, count }: Registers, value: Shadowed<u64>) {
        self.scalars[usize::from(first)] = value.map(|it| it as u32);
        if count > 1 {
            self.scalars[usize::from(first) + 1] = value.map(|it| (it >> 32) as u32);
        }
    }

    pub fn hash_into(&self, state: u64) -> u64 {
        let state = (self.scalars.iter()).fold(state, |state, it| mix(state, it.real.into()));
        self.rows
            .iter()
            .fold(state, |state, row| row.hash_into(state))
    }
}
