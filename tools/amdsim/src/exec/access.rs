//! Loads, stores and atomics: which memory each lane's address is in, and whether it may go there.

use super::Launch;
use super::compute::{extract, insert};
use super::registers::{RegisterFile, Shadowed};
use super::traffic::Traffic;
use super::wave::{STACK_DESCRIPTOR, Wave};
use crate::chip::{LDS_APERTURE, STACK_APERTURE, lanes_of};
use crate::decode::{Access, Atomic, Effect, Field, Fill, Operand, Registers, Space};
use crate::memory::Region;
use crate::report::{Fault, Result};
use crate::{Chip, LANES, Pool, ReportKind};

/// How many regions are remembered, to spare most accesses the search and its lock.
const RECENT_REGIONS: usize = 8;

/// What an access does, as far as its bounds go.
#[derive(Clone, Copy)]
struct Reach {
    is_write: bool,
    /// It may pass the end of its memory within an aligned piece of this size.
    granule: u64,
}

impl Reach {
    // LLVM widens a load to the next aligned size, up to that of the widest instruction of its kind.
    const VECTOR_LOAD: Self = Self {
        is_write: false,
        granule: 16,
    };
    const SCALAR_LOAD: Self = Self {
        is_write: false,
        granule: 64,
    };
    const STORE: Self = Self {
        is_write: true,
        granule: 1,
    };
    /// It updates a byte or a halfword through the word around it.
    const ATOMIC: Self = Self {
        is_write: true,
        granule: 4,
    };

    #[cold]
    fn fault(self, bytes: u64, place: &str) -> Box<Fault> {
        let verb = if self.is_write { "write" } else { "read" };
        Fault::new(
            ReportKind::OutOfBounds,
            format!("made a {bytes}-byte {verb} at {place}"),
        )
    }
}

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub enum Location {
    Global(u64),
    Lds(u64),
    Stack(u64),
}

impl Location {
    #[inline]
    fn of(space: Space, address: u64) -> Self {
        let low = u64::from(address as u32);
        match (space, address - low) {
            (Space::Lds, _) | (Space::Flat, LDS_APERTURE) => Self::Lds(low),
            (Space::Scratch | Space::Buffer(_), _) | (Space::Flat, STACK_APERTURE) => {
                Self::Stack(low)
            }
            _ => Self::Global(address),
        }
    }
}

/// What one lane does to memory, with the first register that it concerns.
#[derive(Clone, Copy)]
struct Request {
    lane: usize,
    register: u16,
    bytes: u64,
    effect: Effect,
    is_coherent: bool,
}

impl Launch<'_> {
    pub(super) fn access(&mut self, access: &Access, wave: &mut Wave, lds: &Region) -> Result<()> {
        let exec = wave.registers.exec();
        if exec == 0 {
            return Ok(());
        }
        // A load may overwrite its own address, so all addresses come first.
        let addresses = addresses(access, &wave.registers)?;
        let &Access { bytes, effect, .. } = access;
        if matches!(effect, Effect::Atomic(_)) {
            self.totals.counts.atomics += u64::from(exec.count_ones());
            self.turn.polled = true;
        }
        self.turn.polled |= access.is_coherent;
        for piece in &access.pieces {
            let location = |lane: usize| {
                Location::of(
                    access.space,
                    addresses[lane].wrapping_add_signed(piece.offset),
                )
            };
            for lane in lanes_of(exec) {
                let request = Request {
                    lane,
                    register: piece.register,
                    bytes,
                    effect,
                    is_coherent: access.is_coherent,
                };
                (self.access_lane(request, location(lane), wave, lds))
                    .map_err(|fault| fault.in_lane(lane))?;
            }
            if self.simulator.options().counts_traffic {
                let traffic: Traffic = lanes_of(exec).map(|lane| (lane, location(lane))).collect();
                traffic.count(bytes, &mut self.totals.counts);
            }
        }
        Ok(())
    }

    #[inline]
    fn access_lane(
        &mut self,
        request: Request,
        location: Location,
        wave: &mut Wave,
        lds: &Region,
    ) -> Result<()> {
        let Request { bytes, effect, .. } = request;
        let reach = match effect {
            Effect::Load { .. } => Reach::VECTOR_LOAD,
            Effect::Store { .. } => Reach::STORE,
            Effect::Atomic(_) => Reach::ATOMIC,
        };
        let (region, address) = match location {
            Location::Stack(offset) => return access_stack(request, offset, wave),
            Location::Lds(offset) => {
                let address = lds.range.start + offset;
                if !lds.allows(address, bytes, reach.granule) {
                    let size = lds.range.end - lds.range.start;
                    let place =
                        format!("offset {offset} of LDS, of which the block has {size} bytes");
                    return Err(reach.fault(bytes, &place));
                }
                (lds, address)
            }
            Location::Global(address) => {
                if reach.is_write && wave.write_back.is_some() {
                    let deed =
                        "wrote to global memory while the write-back of a release was under way";
                    return Err(Fault::new(ReportKind::UnfinishedRelease, deed));
                }
                self.totals.global_atomics += u64::from(matches!(effect, Effect::Atomic(_)));
                let index = self.region(address, bytes, reach)?;
                if self.recent[index].is_host_allocation()
                    && self.access_host_cache(request, index, address, &mut wave.registers)
                {
                    return Ok(());
                }
                (&*self.recent[index], address)
            }
        };
        let registers = &mut wave.registers;
        let mut has_changed = false;
        match effect {
            Effect::Load { extension, field } => {
                load(request, extension, field, registers, |offset, bytes| {
                    Shadowed::certain(region.load(address + offset, bytes))
                })
            }
            Effect::Store { shift } => store(request, shift, registers, |offset, bytes, value| {
                has_changed |= region.store(address + offset, bytes, value.real);
            }),
            Effect::Atomic(atomic) => {
                has_changed = update(request, atomic, registers, region, address)?
            }
        }
        self.changes += u64::from(has_changed);
        Ok(())
    }

    /// False if the access must go to the memory itself, which is the recent region at `index`.
    #[cold]
    fn access_host_cache(
        &mut self,
        request: Request,
        index: usize,
        address: u64,
        registers: &mut RegisterFile,
    ) -> bool {
        let (region, cache) = (&self.recent[index], &mut self.host_cache);
        let is_cached = self.simulator.options().chip == Chip::Gfx942 && !request.is_coherent;
        match request.effect {
            Effect::Load { extension, field } if is_cached => {
                load(request, extension, field, registers, |offset, bytes| {
                    Shadowed::certain(cache.load(region, address + offset, bytes))
                })
            }
            Effect::Store { shift } if is_cached => {
                store(request, shift, registers, |offset, bytes, value| {
                    let has_changed = cache.store(region, address + offset, bytes, value.real);
                    self.changes += u64::from(has_changed);
                })
            }
            _ => {
                cache.evict(address, request.bytes);
                return false;
            }
        }
        true
    }

    pub(super) fn load_scalars(
        &mut self,
        registers: &mut RegisterFile,
        to: Registers,
        address: u64,
    ) -> Result<()> {
        let address = address & !3;
        let index = self.region(address, 4 * u64::from(to.count), Reach::SCALAR_LOAD)?;
        let region = &self.recent[index];
        let targets = &mut registers.scalars[to.first.into()..][..to.count.into()];
        for (target, at) in targets.iter_mut().zip((address..).step_by(4)) {
            *target = Shadowed::certain(region.load(at, 4));
        }
        Ok(())
    }

    /// The place among the recent regions of the one with `bytes` at `address`.
    #[inline]
    fn region(&mut self, address: u64, bytes: u64, reach: Reach) -> Result<usize> {
        let memory = self.simulator.memory();
        let outside = || reach.fault(bytes, &memory.describe(address));
        let serves = |region: &Region| region.allows(address, bytes, reach.granule);
        let index = match self.recent.iter().position(|region| serves(region)) {
            Some(index) => index,
            None => {
                let region = memory.find(address).filter(|region| serves(region));
                self.recent.truncate(RECENT_REGIONS - 1);
                self.recent.insert(0, region.ok_or_else(outside)?);
                0
            }
        };
        let region = &self.recent[index];
        if reach.is_write && address < region.writable_from {
            let place = format!("{}, which is constant", memory.describe(address));
            return Err(reach.fault(bytes, &place));
        }
        self.turn.read_host |= region.pool == Pool::Host;
        Ok(index)
    }
}

/// Each active lane's address, without the instruction's offset.
#[inline]
fn addresses(access: &Access, registers: &RegisterFile) -> Result<[u64; LANES]> {
    let mut base = registers.get(access.scalar, 0).decide("an address")?;
    if let Space::Buffer(descriptor) = access.space {
        let high = registers.get(Operand::pair(descriptor.first + 2), 0);
        if high.decide("a buffer's descriptor")? != STACK_DESCRIPTOR {
            let deed = "used a buffer other than its stack, which the simulator does not have";
            return Err(Fault::new(ReportKind::Unsupported, deed));
        }
        base /= LANES as u64;
    }
    let mut addresses = [0; LANES];
    for lane in lanes_of(registers.exec()) {
        let own = registers.get(access.vector, lane).decide("an address");
        addresses[lane] = base.wrapping_add(own.map_err(|fault| fault.in_lane(lane))?);
    }
    Ok(addresses)
}

#[inline]
fn access_stack(request: Request, start: u64, wave: &mut Wave) -> Result<()> {
    let Wave {
        registers, stack, ..
    } = wave;
    stack.reach(start, request.bytes)?;
    match request.effect {
        Effect::Load { extension, field } => {
            load(request, extension, field, registers, |offset, bytes| {
                stack.load(request.lane, start + offset, bytes)
            })
        }
        Effect::Store { shift } => store(request, shift, registers, |offset, bytes, value| {
            stack.store(request.lane, start + offset, bytes, value);
        }),
        Effect::Atomic(_) => {
            return Err(Fault::new(
                ReportKind::Illegal,
                "made an atomic update of its stack",
            ));
        }
    }
    Ok(())
}

/// `read` gets an offset and a size of up to 4 bytes.
#[inline]
fn load(
    Request {
        lane,
        register,
        bytes,
        ..
    }: Request,
    extension: Fill,
    field: Field,
    registers: &mut RegisterFile,
    mut read: impl FnMut(u64, u64) -> Shadowed<u32>,
) {
    if bytes < 4 {
        let (row, loaded) = (
            registers.row_mut(register),
            Field {
                shift: 0,
                bits: 8 * bytes as u32,
            },
        );
        let merge = |old: u32, new: u32| {
            insert(
                old.into(),
                extract(new.into(), loaded, extension),
                field,
                Fill::Keep,
            ) as u32
        };
        row.set(lane, row.get(lane).with(read(0, bytes), merge));
    }
    for word in 0..bytes / 4 {
        registers
            .row_mut(register + word as u16)
            .set(lane, read(4 * word, 4));
    }
}

/// `write` gets an offset, a size of up to 4 bytes, and the value.
#[inline]
fn store(
    Request {
        lane,
        register,
        bytes,
        ..
    }: Request,
    shift: u32,
    registers: &RegisterFile,
    mut write: impl FnMut(u64, u64, Shadowed<u32>),
) {
    for word in 0..bytes.div_ceil(4) {
        let value = registers.row(register + word as u16).get(lane);
        write(4 * word, bytes.min(4), value.map(|it| it >> shift));
    }
}

/// Says whether memory changed.
fn update(
    Request {
        lane,
        register,
        bytes,
        ..
    }: Request,
    atomic: Atomic,
    registers: &mut RegisterFile,
    region: &Region,
    address: u64,
) -> Result<bool> {
    if !address.is_multiple_of(bytes) {
        let deed = format!(
            "made a {bytes}-byte atomic update at an address that is no multiple of {bytes}"
        );
        return Err(Fault::new(ReportKind::Misaligned, deed));
    }
    let operand = |first| {
        Operand::Vector(Registers {
            first,
            count: bytes as u16 / 4,
        })
    };
    let value = registers.get(operand(register), lane).real;
    let comparand = atomic
        .comparand
        .map_or(0, |first| registers.get(operand(first), lane).real);
    let change = |old| (atomic.update)(old, value, comparand);
    let old = region.update(address, bytes, change);
    if let Some(first) = atomic.result {
        registers.set(operand(first), lane, Shadowed::certain(old));
    }
    Ok((change(old) ^ old) << (64 - 8 * bytes) != 0)
}
