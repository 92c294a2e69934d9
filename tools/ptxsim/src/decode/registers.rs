//! Lets registers that live within one block share storage. Most do, and each costs 256 bytes.

use std::ops::Range;

use super::Draft;
use crate::program::{Instruction, Slot};

#[derive(Clone, Copy)]
enum Life {
    Unseen,
    /// Written in full before any read, and used only in one block, up to this draft.
    Brief {
        block: u32,
        last_use: u32,
    },
    Lasting,
}

/// Visits the inputs before the outputs, saying whether the old value is overwritten in all lanes.
fn visit(
    instruction: &mut Instruction,
    operands: &mut [Slot],
    mut each: impl FnMut(&mut Slot, bool),
) {
    let [outputs, inputs, end] = instruction.bounds.map(|bound| bound as usize);
    let overwrites = instruction.guard.is_none();
    let (outputs, inputs) = operands[outputs..end].split_at_mut(inputs - outputs);
    let reads = instruction
        .guard
        .iter_mut()
        .map(|guard| &mut guard.predicate)
        .chain(inputs);
    reads
        .filter(|slot| !slot.is_constant())
        .for_each(|slot| each(slot, false));
    outputs.iter_mut().for_each(|slot| each(slot, overwrites));
}

/// Renumbers all but the first `fixed` of `count` registers, and returns how many remain.
pub(super) fn allocate(
    drafts: &mut [Draft],
    blocks: &[Range<usize>],
    operands: &mut [Slot],
    fixed: usize,
    count: usize,
) -> usize {
    let mut lives = vec![Life::Unseen; count];
    lives[..fixed].fill(Life::Lasting);
    for (block, range) in (0..).zip(blocks) {
        for index in range.clone() {
            visit(
                &mut drafts[index].instruction,
                operands,
                |slot, overwrites| {
                    let life = &mut lives[slot.index()];
                    *life = match *life {
                        Life::Unseen if overwrites => Life::Brief {
                            block,
                            last_use: index as u32,
                        },
                        Life::Brief { block: home, .. } if home == block => Life::Brief {
                            block,
                            last_use: index as u32,
                        },
                        _ => Life::Lasting,
                    };
                },
            );
        }
    }
    let mut homes: Vec<Option<Slot>> = (0..count)
        .map(|index| (index < fixed).then(|| Slot::register(index)))
        .collect();
    let (mut used, mut free, mut dying) = (fixed, Vec::new(), Vec::new());
    for (index, draft) in (0..).zip(drafts) {
        visit(&mut draft.instruction, operands, |slot, _| {
            let life = &mut lives[slot.index()];
            let home = *homes[slot.index()].get_or_insert_with(|| {
                let reused = if matches!(life, Life::Lasting) {
                    None
                } else {
                    free.pop()
                };
                reused.unwrap_or_else(|| {
                    used += 1;
                    Slot::register(used - 1)
                })
            });
            if matches!(*life, Life::Brief { last_use, .. } if last_use == index) {
                *life = Life::Unseen;
                dying.push(home);
            }
            *slot = home;
        });
        free.append(&mut dying);
    }
    used
}
