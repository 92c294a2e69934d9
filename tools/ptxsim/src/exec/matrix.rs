//! Matrices whose elements are spread over the registers of a warp.
//!
//! Every fragment is made of blocks of 8 × 8. Lane `4r + c / 2` holds row `r` and column `c` of each,
//! so a lane's elements come in pairs. A's blocks go down first, and B's are transposed.

use super::Outcome;
use super::collective::{Party, collective_at};
use super::step::Run;
use crate::alu::{Format, Rounding};
use crate::check::Taint;
use crate::error::ReportKind;
use crate::lanes::{self, Row, WARP_SIZE};
use crate::program::Product;
use crate::types::Type;

const SIDE: usize = 8;
const LANES_IN_ROW: usize = 4;

/// One register of all lanes.
#[derive(Clone)]
struct Register {
    values: Row,
    taints: [Taint; WARP_SIZE],
}

/// The bits of an element, and which of them are undefined.
type Element = (u64, Taint);

/// The lane, register and first bit of an element of a fragment's `block`.
fn place(ty: Type, block: usize, row: usize, column: usize) -> (usize, usize, u32) {
    let position = (2 * block + column % 2) as u32 * ty.bits;
    let lane = LANES_IN_ROW * row + column / 2;
    (lane, position as usize / 32, position % 32)
}

fn read(registers: &[Register], ty: Type, (lane, index, bit): (usize, usize, u32)) -> Element {
    let (value, taint) = (registers[index].values[lane], registers[index].taints[lane]);
    let bits = taint.bits >> bit & ty.mask();
    (value >> bit & ty.mask(), Taint { bits, ..taint })
}

fn write(registers: &mut [Register], ty: Type, at: (usize, usize, u32), (value, taint): Element) {
    let (lane, Register { values, taints }, bit) = (at.0, &mut registers[at.1], at.2);
    values[lane] |= value << bit;
    taints[lane] = taints[lane].with_field(bit, ty, taint);
}

impl Run<'_, '_> {
    /// The inputs after the mask, and zeros for the outputs.
    fn fragments(&self, parties: &[Party]) -> Outcome<[Vec<Register>; 2]> {
        let pc = parties[0].pc;
        let here = parties.iter().filter(|party| party.pc == pc);
        let present = here.fold(0, |lanes, party| lanes | party.lanes);
        if present != lanes::ALL {
            let opcode = &collective_at(self.program, pc).opcode;
            let thread = self.warp.thread(lanes::first(present));
            let thread = self.grid.thread_name(self.block.index, thread);
            let details = vec![
                format!("{thread} executed {opcode} with the lanes {present:#010x}, not all 32"),
                format!("  at {}", self.program.locate(pc)),
            ];
            return Err(self.grid.report(ReportKind::MaskMismatch, details));
        }
        let instruction = self.program.at(pc);
        let zero = Register {
            values: Row::default(),
            taints: [Taint::CLEAN; WARP_SIZE],
        };
        let slots = self.program.inputs(instruction).iter().enumerate().skip(1);
        let inputs = slots.map(|(input, &slot)| {
            let mut taints = zero.taints;
            for party in parties {
                lanes::for_each(party.lanes, |lane| {
                    taints[lane] = self.taint_of(party.base, slot, lane);
                });
            }
            let values = self.gather(parties, input);
            Register { values, taints }
        });
        let outputs = self.program.outputs(instruction).len();
        Ok([inputs.collect(), vec![zero; outputs]])
    }

    fn set_outputs(&mut self, parties: &[Party], results: &[Register]) {
        for party in parties {
            let outputs = self.program.outputs(self.program.at(party.pc));
            for (output, result) in outputs.iter().zip(results) {
                let index = party.base + output.index();
                lanes::copy(party.lanes, &result.values, &mut self.warp.registers[index]);
                for lane in lanes::each(party.lanes).filter(|_| self.grid.checking) {
                    (self.warp.register_taint).set(index, lane, result.taints[lane]);
                }
            }
        }
    }

    /// The ISA leaves the order and the rounding of the additions open. Here they round once.
    #[inline(never)]
    pub fn multiply_matrices(&mut self, product: Product, parties: &[Party]) -> Outcome {
        let Product {
            depth,
            factors,
            sums,
        } = product;
        let [inputs, mut results] = self.fragments(parties)?;
        let (a, rest) = inputs.split_at(depth / 4);
        let (b, c) = rest.split_at(depth / 8);
        let number = |registers, ty, at| {
            let (bits, taint) = read(registers, ty, at);
            (Format::of(ty).decode(bits), taint)
        };
        let line = |registers, block: &dyn Fn(usize) -> usize, row| {
            let at = |k| place(factors, block(k / SIDE), row, k % SIDE);
            Vec::from_iter((0..depth).map(|k| number(registers, factors, at(k))))
        };
        let columns = Vec::from_iter((0..SIDE).map(|column| line(b, &|part| part, column)));
        for (half, row) in (0..2 * SIDE).map(|row| (row / SIDE, row % SIDE)) {
            let left = line(a, &|part| 2 * part + half, row);
            for (column, right) in columns.iter().enumerate() {
                let at = place(sums, half, row, column);
                let start = number(c, sums, at);
                let pairs = left.iter().zip(right);
                let sum = pairs.fold(start.0, |sum, (x, y)| sum + x.0 * y.0);
                let mut terms = left.iter().chain(right).chain([&start]);
                let undefined = terms.find(|(_, taint)| taint.bits != 0);
                let taint = undefined.map_or(Taint::CLEAN, |&(_, taint)| Taint {
                    bits: u64::MAX,
                    computed: true,
                    ..taint
                });
                let bits = Format::of(sums).encode(sum, Rounding::NearestEven);
                write(&mut results, sums, at, (bits, taint));
            }
        }
        self.set_outputs(parties, &results);
        Ok(())
    }

    /// Lane `8m + r` brings row `r` of matrix `m`, which becomes a block of the result.
    #[inline(never)]
    pub fn deal_rows(&mut self, transposes: bool, parties: &[Party]) -> Outcome {
        let ty = Type::new(crate::types::Kind::Bits, 16);
        let [rows, mut results] = self.fragments(parties)?;
        for lane in 0..SIDE * results.len() {
            for column in 0..SIDE {
                let element = read(&rows, ty, (lane, column / 2, column as u32 % 2 * ty.bits));
                let at = match transposes {
                    true => place(ty, lane / SIDE, column, lane % SIDE),
                    false => place(ty, lane / SIDE, lane % SIDE, column),
                };
                write(&mut results, ty, at, element);
            }
        }
        self.set_outputs(parties, &results);
        Ok(())
    }
}
