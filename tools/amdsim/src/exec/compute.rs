//! Running an arithmetic instruction: reading its sources, applying modifiers, and writing its results.

use std::ops::Range;

use half::f16;

use super::registers::{RegisterFile, Shadowed};
use crate::LANES;
use crate::alu::{Float, Lanes, MAX_SOURCES, Output, Type, Value, flush};
use crate::chip::lanes_of;
use crate::decode::{Computation, FIRST_ACCUMULATOR, Field, Fill, M0, Operand, Registers, Source};
use crate::report::Result;

/// Room for the operands, so that no instruction has to clear any.
pub struct Alu {
    sources: [Lanes; MAX_SOURCES],
    results: [Results; 2],
}

struct Results {
    active: u64,
    real: Output,
    /// Set only if some source differs in the shadow.
    shadow: Output,
    has_shadow: bool,
}

impl Alu {
    pub fn new() -> Box<Self> {
        let output = || Output {
            values: [0; LANES],
            flags: 0,
        };
        let results = || Results {
            active: 0,
            real: output(),
            shadow: output(),
            has_shadow: false,
        };
        Box::new(Self {
            sources: [[0; LANES]; _],
            results: [results(), results()],
        })
    }

    pub fn run(&mut self, computation: &Computation, registers: &mut RegisterFile, mode: u32) {
        self.evaluate(computation, registers, mode, 0);
        write(computation, &self.results[0], registers);
    }

    pub fn run_both(&mut self, both: &[Computation; 2], registers: &mut RegisterFile, mode: u32) {
        self.evaluate(&both[0], registers, mode, 0);
        self.evaluate(&both[1], registers, mode, 1);
        write(&both[0], &self.results[0], registers);
        write(&both[1], &self.results[1], registers);
    }

    /// Runs `computation` with M0's index added to the vector operands that M0 names.
    pub fn run_indexed(
        &mut self,
        computation: &Computation,
        registers: &mut RegisterFile,
        mode: u32,
    ) -> Result<()> {
        let m0 = registers.scalars[usize::from(M0)]
            .map(|it| it & 0xf0ff)
            .decide("a register's number")?;
        // Says whether the operand is still among the wave's registers.
        let shift = |operand: &mut Operand, bit: usize| match operand {
            Operand::Vector(it) if m0 >> (12 + bit) & 1 == 1 && it.first < FIRST_ACCUMULATOR => {
                it.first += m0 as u16 & 0xff;
                it.first + it.count <= registers.counts[0]
            }
            _ => true,
        };
        // As on the hardware, a source out of range is v0, and a destination out of range is dropped.
        let mut indexed = computation.clone();
        for (bit, source) in indexed.sources.iter_mut().enumerate() {
            if !shift(&mut source.operand, bit) {
                source.operand = Operand::Vector(Registers { first: 0, count: 1 });
            }
        }
        indexed.value.take_if(|value| !shift(&mut value.operand, 3));
        self.run(&indexed, registers, mode);
        Ok(())
    }

    #[inline]
    fn evaluate(
        &mut self,
        computation: &Computation,
        registers: &RegisterFile,
        mode: u32,
        slot: usize,
    ) {
        let results = &mut self.results[slot];
        let active = if computation.is_scalar {
            1
        } else {
            registers.exec()
        };
        let lanes =
            active.trailing_zeros() as usize % LANES..LANES - active.leading_zeros() as usize;
        results.active = active;
        results.has_shadow = false;
        for (source, values) in computation.sources.iter().zip(&mut self.sources) {
            results.has_shadow |= read_real(source, registers, lanes.clone(), values) & active != 0;
        }
        apply(
            computation,
            &mut self.sources,
            lanes.clone(),
            mode,
            &mut results.real,
        );
        if results.has_shadow {
            for (source, values) in computation.sources.iter().zip(&mut self.sources) {
                for lane in lanes.clone() {
                    let shift = if source.ty == Type::Flag { lane } else { 0 };
                    values[lane] = registers.get(source.operand, lane).shadow >> shift;
                }
            }
            apply(
                computation,
                &mut self.sources,
                lanes,
                mode,
                &mut results.shadow,
            );
        }
    }
}

/// Gives the lanes in which the shadow has another value.
#[inline]
fn read_real(
    source: &Source,
    registers: &RegisterFile,
    lanes: Range<usize>,
    values: &mut Lanes,
) -> u64 {
    let values = &mut values[lanes.clone()];
    match source.operand {
        Operand::Vector(Registers { first, count: 1 }) => {
            let row = registers.row(first);
            values
                .iter_mut()
                .zip(&row.real[lanes])
                .for_each(|(value, &word)| *value = word.into());
            row.differing
        }
        Operand::Vector(Registers { first, .. }) => {
            let (low, high) = (registers.row(first), registers.row(first + 1));
            let words = low.real[lanes.clone()].iter().zip(&high.real[lanes]);
            for (value, (&low, &high)) in values.iter_mut().zip(words) {
                *value = u64::from(low) | u64::from(high) << 32;
            }
            low.differing | high.differing
        }
        Operand::LanesBelow => {
            values
                .iter_mut()
                .zip(lanes)
                .for_each(|(value, lane)| *value = (1 << lane) - 1);
            0
        }
        operand => {
            let Shadowed { real, shadow } = registers.get(operand, 0);
            if source.ty == Type::Flag {
                values
                    .iter_mut()
                    .zip(lanes)
                    .for_each(|(value, lane)| *value = real >> lane);
                return real ^ shadow;
            }
            values.fill(real);
            if real == shadow { 0 } else { u64::MAX }
        }
    }
}

/// The bits of `field`, extended to 64.
#[inline]
pub fn extract(value: u64, field: Field, fill: Fill) -> u64 {
    let at_top = value << (64 - field.shift - field.bits);
    match fill {
        Fill::Sign => (at_top.cast_signed() >> (64 - field.bits)).cast_unsigned(),
        _ => at_top >> (64 - field.bits),
    }
}

/// `old` after `value` is written to its `field`.
#[inline]
pub fn insert(old: u64, value: u64, field: Field, fill: Fill) -> u64 {
    let placed = extract(value, Field { shift: 0, ..field }, fill) << field.shift;
    if fill == Fill::Keep {
        old & !field.mask() | placed
    } else {
        placed
    }
}

/// Whether `mode` has subnormal numbers of this type flushed, in sources (bit 0) and in results (bit 1).
#[inline]
fn flushes(mode: u32, ty: Type) -> u32 {
    match ty {
        Type::Float(32) => !mode >> 4 & 3,
        Type::Float(_) => !mode >> 6 & 3,
        _ => 0,
    }
}

/// Applies the modifiers to the `sources`, then the operation, then the modifiers of the result.
#[inline]
fn apply(
    computation: &Computation,
    sources: &mut [Lanes; MAX_SOURCES],
    lanes: Range<usize>,
    mode: u32,
    output: &mut Output,
) {
    for (source, values) in computation.sources.iter().zip(&mut *sources) {
        if source.has_modifiers() {
            values[lanes.clone()]
                .iter_mut()
                .for_each(|value| *value = modified(*value, source));
        }
        if flushes(mode, source.ty) & 1 != 0 {
            finish_floats(&mut values[lanes.clone()], source.ty, 0, false, true);
        }
    }
    (computation.operation.apply)(sources, lanes.clone(), output);
    if let Some(ty @ Type::Float(_)) = computation.operation.value {
        let (scale, clamps, flushes) = (
            computation.scale,
            computation.clamps,
            flushes(mode, ty) & 2 != 0,
        );
        if scale != 0 || clamps || flushes {
            finish_floats(&mut output.values[lanes], ty, scale, clamps, flushes);
        }
    }
}

#[inline]
fn modified(mut value: u64, source: &Source) -> u64 {
    if let Some((field, fill)) = source.field {
        value = extract(value, field, fill);
    }
    if source.is_widened {
        value = f16::from_lane(value).to_f32().to_lane();
    }
    let sign = 1 << (source.ty.bits() - 1);
    value & !(sign * u64::from(source.is_absolute)) ^ (sign * u64::from(source.is_negated))
}

fn finish_floats(values: &mut [u64], ty: Type, scale: i32, clamps: bool, flushes: bool) {
    fn finish<F: Float>(bits: u64, scale: i32, clamps: bool, flushes: bool) -> u64 {
        let mut value = F::from_lane(bits);
        if scale != 0 {
            value = value.scaled(scale);
        }
        if clamps {
            // NaN becomes 0.
            value = F::narrow(if value.widen() > 0.0 {
                value.widen().min(1.0)
            } else {
                0.0
            });
        }
        if flushes { flush(value) } else { value }.to_lane()
    }
    let finish = match ty.bits() {
        16 => finish::<f16>,
        32 => finish::<f32>,
        _ => finish::<f64>,
    };
    values
        .iter_mut()
        .for_each(|value| *value = finish(*value, scale, clamps, flushes));
}

#[inline]
fn write(computation: &Computation, results: &Results, registers: &mut RegisterFile) {
    let Results {
        active, ref real, ..
    } = *results;
    let shadow = if results.has_shadow {
        &results.shadow
    } else {
        real
    };
    if let Some(destination) = computation.value {
        match (destination.operand, destination.field) {
            (Operand::Vector(Registers { first, count }), None) if !results.has_shadow => {
                for word in 0..count.min(2) {
                    registers.row_mut(first + word).set_certain(
                        active,
                        &real.values,
                        32 * u32::from(word),
                    );
                }
            }
            (operand, field) => {
                for lane in lanes_of(active) {
                    let mut value = Shadowed {
                        real: real.values[lane],
                        shadow: shadow.values[lane],
                    };
                    if let Some((field, fill)) = field {
                        value = registers
                            .get(operand, lane)
                            .with(value, |old, new| insert(old, new, field, fill));
                    }
                    registers.set(operand, lane, value);
                }
            }
        }
    }
    if let Some(pair) = computation.flags {
        // An inactive lane's flag is 0.
        registers.set(
            pair,
            0,
            Shadowed {
                real: real.flags & active,
                shadow: shadow.flags & active,
            },
        );
    }
}
