//! From addresses to the storage behind them, or to the fault that they cause.

use super::Outcome;
use super::step::Run;
use crate::address::{self, LOCAL_STRIDE, LOCALS, SHARED, SHARED_STRIDE};
use crate::error::{Report, ReportKind};
use crate::host::HostMap;
use crate::lanes::{self, Mask};
use crate::limits::MAX_BLOCK_THREADS;
use crate::memory::Handle;
use crate::program::{Access, DYNAMIC_SHARED, Slot};
use crate::types::Space;

/// An address this close after an allocation is described by it.
const NEARBY_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Local,
    Shared,
    Parameters,
    Allocation(Handle),
}

/// The lanes of an access that fall into one variable or allocation, or into their own stacks.
#[derive(Clone, Copy)]
pub struct Region {
    pub storage: Storage,
    pub lanes: Mask,
    /// What to subtract from a lane's address for its offset in the storage.
    pub origin: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    Update,
}

impl Intent {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "wrote",
            Self::Update => "updated",
        }
    }
}

impl Run<'_, '_> {
    /// Leaves the lanes' generic addresses in `scratch`.
    #[inline(always)]
    pub fn compute_addresses(&mut self, access: &Access, base: Slot, lanes: Mask) {
        let (window, stride) = match access.space {
            Space::Local => self.local_windows(),
            space => (address::window(space), 0),
        };
        let (bases, addresses) = (
            self.warp.read(self.program, self.group.base, base),
            &mut self.scratch,
        );
        let (offset, mask) = (access.offset, access.address_mask);
        lanes::for_each(lanes, |lane| {
            addresses[lane] = (bases[lane].wrapping_add(offset) & mask).wrapping_add(window)
        });
        if stride != 0 {
            lanes::for_each(lanes, |lane| {
                addresses[lane] = addresses[lane].wrapping_add(lane as u64 * LOCAL_STRIDE)
            });
        }
        if self.grid.counts_accesses {
            self.count_access(access, lanes);
        }
    }

    /// The region of the first of `lanes`, with all the others that share it.
    #[inline(always)]
    pub fn region(&mut self, access: &Access, intent: Intent, lanes: Mask) -> Outcome<Region> {
        let leader = lanes::first(lanes);
        let address = self.scratch[leader];
        let space = address::space_of(address);
        let found = match space {
            _ if access.space != space && access.space != Space::Generic => None,
            Space::Local => return self.stack_region(access, intent, lanes),
            Space::Shared => self
                .grid
                .shared_layout
                .get(address::shared_variable(address - SHARED))
                .map(|place| {
                    (
                        Storage::Shared,
                        address & !(SHARED_STRIDE - 1),
                        place.start as u64,
                        place.len() as u64,
                    )
                }),
            Space::Parameter if intent != Intent::Read => None,
            Space::Parameter => Some((
                Storage::Parameters,
                address::PARAMETERS,
                0,
                self.grid.launch.arguments.len() as u64,
            )),
            _ => {
                let (memory, guess) = (
                    &mut self.grid.device.memory,
                    &mut self.grid.guesses[self.group.pc as u8 as usize],
                );
                let handle = memory
                    .containing(address, *guess)
                    .or_else(|| memory.borrow_from_host(address));
                handle
                    .filter(|&handle| intent == Intent::Read || !memory[handle].is_read_only())
                    .map(|handle| {
                        *guess = handle;
                        (
                            Storage::Allocation(handle),
                            memory[handle].range.start,
                            0,
                            memory[handle].size(),
                        )
                    })
            }
        };
        if let Some((storage, start, offset, mut length)) = found {
            if access.is_atomic_word {
                let padded = if let Storage::Allocation(handle) = storage {
                    self.grid.device.memory[handle].bytes().len() as u64
                } else {
                    u64::MAX
                };
                length = length.next_multiple_of(4).min(padded);
            }
            let inside = self.lanes_inside(start, length, access, lanes);
            if lanes::contains(inside, leader) {
                return Ok(Region {
                    storage,
                    lanes: inside,
                    origin: start - offset,
                });
            }
        }
        Err(self.bad_access(access, intent, leader, address))
    }

    #[inline(always)]
    fn lanes_inside(&self, start: u64, length: u64, access: &Access, lanes: Mask) -> Mask {
        let alignment = access.alignment();
        let Some(last) = length.checked_sub(access.size()) else {
            return 0;
        };
        // Either difference is negative for an address outside, and low bits show misalignment.
        let flaws = |lane: usize| {
            let offset = self.scratch[lane].wrapping_sub(start);
            (offset | last.wrapping_sub(offset)) & 1 << 63 | self.scratch[lane] & (alignment - 1)
        };
        let mut any = 0;
        lanes::for_each(lanes, |lane| any |= flaws(lane));
        if any == 0 {
            lanes
        } else {
            lanes::filter(lanes, |lane| flaws(lane) == 0)
        }
    }

    /// Moves the addresses of the lanes that it returns into the window of the warp's lane 0.
    #[inline(always)]
    fn stack_region(&mut self, access: &Access, intent: Intent, lanes: Mask) -> Outcome<Region> {
        let (origin, stride) = self.local_windows();
        let (leader, size) = (lanes::first(lanes), access.size());
        let address = self.scratch[leader];
        let length = 8 * self.warp.local.len() as u64;
        let inside = if stride == 0 {
            self.lanes_inside(origin, length, access, lanes)
        } else {
            // Only the checker minds an access above the top of the stack, which hardware allows.
            let tops = self.warp.read(self.program, self.group.base, Slot::STACK);
            let offset = |address: u64, lane: usize| {
                address.wrapping_sub(origin + lane as u64 * LOCAL_STRIDE)
            };
            let inside = lanes::filter(lanes, |lane| {
                let offset = offset(self.scratch[lane], lane);
                (offset < tops[lane])
                    & (offset.saturating_add(size) <= length)
                    & (offset & (access.alignment() - 1) == 0)
            });
            lanes::for_each(inside, |lane| {
                self.scratch[lane] -= lane as u64 * LOCAL_STRIDE
            });
            inside
        };
        if !lanes::contains(inside, leader) {
            return Err(self.bad_access(access, intent, leader, address));
        }
        Ok(Region {
            storage: Storage::Local,
            lanes: inside,
            origin,
        })
    }

    #[cold]
    fn bad_access(
        &self,
        access: &Access,
        intent: Intent,
        lane: usize,
        address: u64,
    ) -> Box<Report> {
        let (size, space) = (access.size(), address::space_of(address));
        let (windows, stride) = self.local_windows();
        let own_stack = windows + lane as u64 * stride;
        let memory = &self.grid.device.memory;
        let (kind, why) = if access.space != space && access.space != Space::Generic {
            let written = address.wrapping_sub(if access.space == Space::Local {
                own_stack
            } else {
                address::window(access.space)
            });
            (
                ReportKind::OutOfBounds,
                format!("{written:#x}, which is no {} address", access.space),
            )
        } else if space == Space::Local
            && stride != 0
            && address.abs_diff(own_stack) >= LOCAL_STRIDE / 2
        {
            let owner = (address - LOCALS.start) / LOCAL_STRIDE % u64::from(MAX_BLOCK_THREADS);
            let whose = if (address ^ own_stack) / LOCAL_STRIDE < MAX_BLOCK_THREADS.into() {
                self.grid.thread_name(self.block.index, owner as usize)
            } else {
                format!("thread {owner} of another block")
            };
            (
                ReportKind::ForeignLocal,
                format!("offset {} of the stack of {whose}", address % LOCAL_STRIDE),
            )
        } else if let Some([owner, own]) = memory.foreign_device(address) {
            (
                ReportKind::ForeignDevice,
                format!("{address:#x}, which is on device {owner}, while it runs on device {own}"),
            )
        } else if !address.is_multiple_of(access.alignment()) {
            (
                ReportKind::Misaligned,
                format!(
                    "{}, which is not aligned to {}",
                    self.describe(address),
                    access.alignment()
                ),
            )
        } else if space == Space::Local {
            let top = self.read(Slot::STACK)[lane];
            (
                ReportKind::OutOfBounds,
                format!(
                    "offset {} of its {top}-byte stack",
                    address.wrapping_sub(own_stack) as i64
                ),
            )
        } else if intent != Intent::Read
            && (space == Space::Parameter
                || memory
                    .containing(address, 0)
                    .is_some_and(|handle| memory[handle].is_read_only()))
        {
            (
                ReportKind::OutOfBounds,
                format!("{}, which is read-only", self.describe(address)),
            )
        } else if let Some(freed) = memory.freed_around(address) {
            let (offset, size) = (address - freed.start, freed.end - freed.start);
            (
                ReportKind::Freed,
                format!(
                    "offset {offset} of {size} freed bytes at {:#x}",
                    freed.start
                ),
            )
        } else {
            (ReportKind::OutOfBounds, self.describe(address))
        };
        self.fault(
            kind,
            lane,
            &format!("{} {size} bytes at {why}", intent.verb()),
        )
    }

    pub fn describe(&self, address: u64) -> String {
        describe(self.grid, address)
    }
}

/// Names a generic address by the variable or allocation that it is in or near.
pub fn describe(grid: &super::Grid<'_>, address: u64) -> String {
    let (memory, space) = (&grid.device.memory, address::space_of(address));
    let near = match space {
        Space::Shared => {
            // A little before a variable is more likely its underrun than the last one's overrun.
            let index = address::shared_variable(address - SHARED + SHARED_STRIDE / 16);
            grid.shared_layout.get(index).map(|place| {
                let (size, name) = (place.len(), &grid.program.shared[index].name);
                let what = if index == DYNAMIC_SHARED {
                    format!("{size} bytes of {name}")
                } else {
                    format!("{size}-byte shared variable {name}")
                };
                (
                    SHARED + address::of_shared_variable(index),
                    format!("the {what}"),
                )
            })
        }
        Space::Parameter => Some((
            address::PARAMETERS,
            format!(
                "the {} bytes of kernel arguments",
                grid.launch.arguments.len()
            ),
        )),
        Space::Local => Some((address - address % LOCAL_STRIDE, "its stack".into())),
        _ => (memory
            .containing(address, 0)
            .or_else(|| memory.at_or_below(address.saturating_add(256))))
        .map(|handle| &memory[handle])
        .filter(|allocation| address < allocation.range.end + NEARBY_BYTES)
        .map(|allocation| (allocation.range.start, allocation.describe())),
    };
    match near {
        Some((start, what)) => format!("offset {} of {what}", address.wrapping_sub(start) as i64),
        None if HostMap::read().is_writable(address).is_some() => {
            format!("{address:#x}, which is host memory")
        }
        None => format!("the unmapped address {address:#x}"),
    }
}
