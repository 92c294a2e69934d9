//! Shuffles, votes, matches and reductions within a warp. Members that have exited are absent.

use super::Outcome;
use super::step::Run;
use super::warp::Wait;
use crate::error::ReportKind;
use crate::lanes::{self, Mask, Row, WARP_SIZE};
use crate::program::{Collective, Exchange, Op, Pc, Program, Shuffle, Slot};
use crate::random;

/// Members of a collective that reached it through the same instruction.
#[derive(Clone, Copy)]
pub struct Party {
    pub lanes: Mask,
    pub pc: Pc,
    pub base: usize,
}

pub fn collective_at(program: &Program, pc: Pc) -> &Collective {
    let Op::Collective(collective) = &program.at(pc).op else {
        unreachable!("the group is at a collective")
    };
    collective
}

/// The lane that `lane` reads, if that is within its segment.
fn shuffle_source(mode: Shuffle, lane: usize, operand: u64, control: u64) -> Option<usize> {
    let [operand, clamp, segment] =
        [operand, control, control >> 8].map(|field| field as usize % WARP_SIZE);
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(operand).filter(|&source| source >= bound),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= bound).then_some(source)
}

impl Run<'_, '_> {
    #[inline(never)]
    pub fn collective(&mut self, mask: Slot) -> Outcome {
        let (masks, together) = (*self.read(mask), self.group.lanes);
        let mut anyone_waits = false;
        for (members, lanes) in lanes::partition(together, |lane| (masks[lane] as Mask).into()) {
            let members = members as Mask;
            if self.grid.checking {
                self.check_members(members, lanes, &masks)?;
            }
            let members = members | lanes;
            if members & self.warp.live == lanes {
                self.exchange(&[Party {
                    lanes,
                    pc: self.group.pc,
                    base: self.group.base,
                }])?;
            } else {
                let mut waiting = self.group.split(lanes);
                waiting.wait = Wait::Members(members);
                self.park(waiting);
                anyone_waits = true;
            }
        }
        self.group.pc += 1;
        if anyone_waits {
            self.complete_collectives()
        } else {
            Ok(())
        }
    }

    fn check_members(&self, members: Mask, lanes: Mask, masks: &Row) -> Outcome {
        let opcode = &collective_at(self.program, self.group.pc).opcode;
        let (outsiders, dissenters) = (lanes & !members, self.group.lanes & members & !lanes);
        let (lane, complaint) = match (outsiders, dissenters) {
            (0, 0) => return Ok(()),
            (0, _) => {
                let other = lanes::first(dissenters);
                (
                    lanes::first(lanes),
                    format!(
                        "but lane {other} came with it and the mask {:#010x}",
                        masks[other] as Mask
                    ),
                )
            }
            _ => (
                lanes::first(outsiders),
                "which leaves out its own lane".into(),
            ),
        };
        Err(self.fault(
            ReportKind::MaskMismatch,
            lane,
            &format!("executed {opcode} with the mask {members:#010x}, {complaint}"),
        ))
    }

    /// Carries out every collective whose remaining members all wait.
    pub fn complete_collectives(&mut self) -> Outcome {
        for index in 0..self.warp.groups.len() {
            let wait @ Wait::Members(members) = self.warp.groups[index].wait else {
                continue;
            };
            let (program, pc) = (self.program, self.warp.groups[index].pc);
            let meets = |group: &super::warp::Group| {
                group.wait == wait
                    && collective_at(program, group.pc).opcode == collective_at(program, pc).opcode
            };
            let arrived = self
                .warp
                .groups
                .iter()
                .filter(|group| meets(group))
                .fold(0, |lanes, group| lanes | group.lanes);
            if arrived == members & self.warp.live {
                let mut parties = Vec::new();
                for group in self.warp.groups.iter_mut().filter(|group| meets(group)) {
                    parties.push(Party {
                        lanes: group.lanes,
                        pc: group.pc,
                        base: group.base,
                    });
                    group.resume();
                }
                self.exchange(&parties)?;
            }
        }
        Ok(())
    }

    /// One input of the collective, from each party's own registers.
    pub fn gather(&self, parties: &[Party], input: usize) -> Row {
        let mut row = Row::default();
        for party in parties {
            if let Some(&slot) = self.program.inputs(self.program.at(party.pc)).get(input) {
                lanes::copy(
                    party.lanes,
                    self.warp.read(self.program, party.base, slot),
                    &mut row,
                );
            }
        }
        row
    }

    fn exchange(&mut self, parties: &[Party]) -> Outcome {
        let present = parties.iter().fold(0, |lanes, party| lanes | party.lanes);
        let exchange = &collective_at(self.program, parties[0].pc).exchange;
        if matches!(exchange, Exchange::Sync) {
            if self.grid.checking {
                self.block
                    .checks
                    .order
                    .sync_warp(self.warp.index, present, self.warp.live);
            }
            return Ok(());
        }
        match *exchange {
            Exchange::Product(product) => return self.multiply_matrices(product, parties),
            Exchange::Rows { transposes } => return self.deal_rows(transposes, parties),
            _ => {}
        }
        let values = self.gather(parties, 1);
        let leader = lanes::first(present);
        let votes = || lanes::truths(present, &values);
        let matching = |lane: usize, mask: u64| {
            lanes::filter(present, |other| (values[other] ^ values[lane]) & mask == 0)
        };
        let everyone = |value: u64, predicate: Mask| ([value; WARP_SIZE], predicate);
        let (results, predicates) = match exchange {
            Exchange::Shuffle(mode) => self.shuffle(*mode, parties, present, &values),
            Exchange::All => everyone((votes() == present).into(), 0),
            Exchange::Any => everyone((votes() != 0).into(), 0),
            Exchange::Uniform => everyone((votes() == 0 || votes() == present).into(), 0),
            Exchange::Ballot => everyone(votes().into(), 0),
            Exchange::MatchAny(ty) => (
                std::array::from_fn(|lane| matching(lane, ty.mask()).into()),
                0,
            ),
            Exchange::MatchAll(ty) if matching(leader, ty.mask()) == present => {
                everyone(present.into(), present)
            }
            Exchange::MatchAll(_) | Exchange::Sync => everyone(0, 0),
            Exchange::Reduce(combine) => everyone(
                lanes::each(present)
                    .map(|lane| values[lane])
                    .reduce(combine)
                    .unwrap_or(0),
                0,
            ),
            Exchange::Elect => everyone(leader as u64, 1 << leader),
            Exchange::Product(_) | Exchange::Rows { .. } => unreachable!("they have returned"),
        };
        for party in parties {
            let outputs = self.program.outputs(self.program.at(party.pc));
            lanes::copy(
                party.lanes,
                &results,
                &mut self.warp.registers[party.base + outputs[0].index()],
            );
            if let Some(output) = outputs.get(1) {
                let row = &mut self.warp.registers[party.base + output.index()];
                lanes::for_each(party.lanes, |lane| {
                    row[lane] = lanes::contains(predicates, lane).into()
                });
            }
        }
        Ok(())
    }

    fn shuffle(
        &mut self,
        mode: Shuffle,
        parties: &[Party],
        present: Mask,
        values: &Row,
    ) -> (Row, Mask) {
        let (operands, controls) = (self.gather(parties, 2), self.gather(parties, 3));
        let garbage = random::garbage(self.grid.device.options.seed, parties[0].pc.into());
        let (mut results, mut sources, mut in_range) = (Row::default(), [0; WARP_SIZE], 0);
        for lane in lanes::each(present) {
            let source = shuffle_source(mode, lane, operands[lane], controls[lane]);
            in_range |= Mask::from(source.is_some()) << lane;
            sources[lane] = source.unwrap_or(lane);
            results[lane] = if lanes::contains(present, sources[lane]) {
                values[sources[lane]]
            } else {
                garbage
            };
        }
        if self.grid.checking {
            self.shuffle_taint(parties, present, &sources);
        }
        (results, in_range)
    }
}
