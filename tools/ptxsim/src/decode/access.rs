//! Loads, stores, atomics and fences.

use std::sync::Arc;

use super::Decoder;
use super::moves::word_at;
use super::names::Binding;
use super::operands::{elements, expect_count, wrong_count};
use crate::alu;
use crate::opcode::{Decoded, Opcode};
use crate::program::{Access, Op, Ordering, Scope, Slot, Update};
use crate::syntax::Operand;
use crate::types::{Kind, Space, Type};

/// How far before a compare-and-swap the load of its first guess may stand.
const GUESS_DISTANCE: usize = 64;

pub fn plain(space: Space, element: Type, offset: u64) -> Access {
    Access {
        space,
        element,
        count: 1,
        least_alignment: 1,
        offset,
        address_mask: u64::MAX,
        ordering: Ordering::default(),
        is_atomic_word: false,
    }
}

fn scope(opcode: &mut Opcode<'_>) -> Option<Scope> {
    opcode.take(|name| match name {
        "cta" | "cluster" => Some(Scope::Block),
        "gpu" | "gl" | "sys" => Some(Scope::Device),
        _ => None,
    })
}

fn ordering(semantics: &str, scope: Scope) -> Ordering {
    Ordering {
        scope: Some(scope),
        acquire: matches!(semantics, "acquire" | "acq_rel" | "sc"),
        release: matches!(semantics, "release" | "acq_rel" | "sc"),
    }
}

/// Drops the modifiers that only steer caches, and the policy operand that one of them adds.
pub(super) fn without_cache_hints<'o, 'a>(
    opcode: &mut Opcode<'_>,
    operands: &'o [Operand<'a>],
) -> &'o [Operand<'a>] {
    let has_policy = opcode.flag("L2::cache_hint");
    let is_hint = |name: &str| {
        name.starts_with("L1::")
            || name.starts_with("L2::")
            || ["ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"].contains(&name)
    };
    while opcode.take(|name| is_hint(name).then_some(())).is_some() {}
    &operands[..operands.len().saturating_sub(has_policy.into())]
}

/// An access's space, type and vector length, as written.
#[derive(Clone, Copy)]
struct Shape {
    space: Space,
    ty: Type,
    length: usize,
}

impl Shape {
    fn parse(opcode: &mut Opcode<'_>) -> Decoded<Self> {
        let space = opcode.take(Space::parse).unwrap_or(Space::Generic);
        let length = opcode
            .take(|name| ["v2", "v4", "v8"].iter().position(|it| *it == name))
            .map_or(1, |log| 2 << log);
        let ty = opcode.ty(|ty| ty != Type::PRED && ty.bytes() * length as u64 <= 32)?;
        Ok(Self { space, ty, length })
    }

    fn element(self) -> Type {
        if self.ty.bits > 64 {
            Type::new(Kind::Bits, 64)
        } else {
            self.ty
        }
    }
}

impl<'a> Decoder<'a, '_, '_> {
    /// The slots of a value, one for each element of the access.
    fn data(&mut self, operand: &Operand<'a>, shape: Shape, is_output: bool) -> Decoded<Vec<Slot>> {
        if elements(operand).len() != shape.length {
            return Err(format!("expected a vector of {} elements", shape.length));
        }
        let mut slots = Vec::new();
        for element in elements(operand) {
            let slot = if is_output {
                self.output(element, shape.ty)?
            } else {
                self.input(element, shape.ty)?
            };
            slots.extend(
                (0..shape.ty.bits)
                    .step_by(64)
                    .map(|position| word_at(slot, position.into())),
            );
        }
        Ok(slots)
    }

    fn access(
        &mut self,
        operand: &Operand<'a>,
        shape: Shape,
        ordering: Ordering,
    ) -> Decoded<(Access, Slot)> {
        let &Operand::Address(name, offset) = operand else {
            return Err("expected an address in brackets".into());
        };
        // Outside a kernel, a parameter with an address is a copy on the stack.
        let is_on_stack = shape.space == Space::Parameter && self.function.signature.is_none();
        let space = if is_on_stack {
            Space::Local
        } else {
            shape.space
        };
        let count = (shape.length as u32 * shape.ty.bits.div_ceil(64)) as u8;
        let access = Access {
            count,
            ordering,
            ..plain(space, shape.element(), offset)
        };
        let Some(name) = name else {
            return Ok((access, Slot::ZERO));
        };
        match self.resolve(name)? {
            Binding::Register(slot, ty) if matches!(ty.bits, 16 | 32 | 64) => Ok((
                Access {
                    address_mask: ty.mask(),
                    ..access
                },
                slot,
            )),
            binding => {
                let (home, base, start) = self.address_of(name, binding)?;
                if ![home, Space::Generic].contains(&space) && home != Space::Generic {
                    return Err(format!("`{name}` is in {home} memory, not {space}"));
                }
                Ok((
                    Access {
                        space: home,
                        offset: start.wrapping_add(offset),
                        ..access
                    },
                    base,
                ))
            }
        }
    }

    /// A plain access to `count` words of 32 bits, and the slot of its address.
    pub(super) fn access_of_words(
        &mut self,
        operand: &Operand<'a>,
        space: Space,
        count: usize,
    ) -> Decoded<(Access, Slot)> {
        let shape = Shape {
            space,
            ty: Type::U32,
            length: count,
        };
        self.access(operand, shape, Ordering::default())
    }

    pub(super) fn load_or_store(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let is_load = opcode.name != "st";
        let [first, second] = expect_count(without_cache_hints(opcode, operands))?;
        let (address, value) = if is_load {
            (second, first)
        } else {
            (first, second)
        };
        let shape = Shape::parse(opcode)?;
        opcode.flag("mmio");
        let ordering = match opcode.one_of(&[
            "weak",
            "volatile",
            "relaxed",
            if is_load { "acquire" } else { "release" },
        ]) {
            None | Some("weak") => Ordering::default(),
            Some("volatile") => ordering("relaxed", Scope::Device),
            Some(semantics) => {
                ordering(semantics, scope(opcode).ok_or("the access needs a scope")?)
            }
        };
        let data = self.data(value, shape, is_load)?;
        if let &Operand::Address(Some(name), offset) = address
            && let Some(Binding::Words { first, size }) = self.lookup(name)
        {
            return self.access_words(
                Slot::register(first),
                size,
                offset,
                shape.element(),
                &data,
                is_load,
            );
        }
        let (access, base) = self.access(address, shape, ordering)?;
        if is_load && let Some(used) = self.used_bytes {
            self.load_partly(access, base, &data, used)?;
        } else if is_load {
            self.emit(Op::Load(access), &data, &[base]);
        } else if matches!(access.space, Space::Constant | Space::Parameter) {
            return Err(format!("{} memory cannot be written", access.space));
        } else {
            self.emit(Op::Store(access), &[], &[&[base], &data[..]].concat());
        }
        Ok(())
    }

    /// LLVM widens a load to a whole vector and says which bytes it wants. The others may be out of
    /// bounds or another thread's, so they are not read.
    fn load_partly(&mut self, whole: Access, base: Slot, data: &[Slot], used: u32) -> Decoded<()> {
        // The load may overwrite its own address.
        let [address, byte] = [self.temporary(), self.temporary()];
        self.compute("mov.b64", address, &[base])?;
        let part = |element, position: u64| {
            Op::Load(Access {
                element,
                count: 1,
                least_alignment: if position == 0 { whole.size() as u8 } else { 1 },
                offset: whole.offset.wrapping_add(position),
                ..whole
            })
        };
        let size = whole.element.bytes();
        for (start, &output) in (0..).step_by(size as usize).zip(data) {
            let wanted: Vec<_> = (0..size)
                .filter(|at| used >> (start + at) & 1 != 0)
                .collect();
            if wanted.len() as u64 == size {
                self.emit(part(whole.element, start), &[output], &[address]);
                continue;
            }
            self.compute("mov.b64", output, &[Slot::ZERO])?;
            for at in wanted {
                self.emit(
                    part(Type::new(Kind::Bits, 8), start + at),
                    &[byte],
                    &[address],
                );
                let [position, bits] = [8 * at, 8].map(|value| self.constant(value));
                self.compute("bfi.b64", output, &[byte, output, position, bits])?;
            }
        }
        Ok(())
    }

    /// A call's parameters and results live in registers, so their accesses are moves.
    fn access_words(
        &mut self,
        first: Slot,
        size: u64,
        offset: u64,
        element: Type,
        data: &[Slot],
        is_load: bool,
    ) -> Decoded<()> {
        // Compilers widen an access to a parameter's last bytes up to its alignment.
        let end = offset.saturating_add(element.bytes() * data.len() as u64);
        if end > size.next_multiple_of(8) || !offset.is_multiple_of(element.bytes()) {
            return Err("the access is misaligned or outside the parameter".into());
        }
        for (index, &slot) in data.iter().enumerate() {
            let position = 8 * (offset + element.bytes() * index as u64);
            if is_load {
                self.extract(slot, first, position, element)?;
            } else {
                self.insert(slot, first, position, element.bits.into(), 8 * size)?;
            }
        }
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        let operands = without_cache_hints(opcode, operands);
        let shape = Shape::parse(opcode)?;
        let semantics = opcode
            .one_of(&["relaxed", "acquire", "release", "acq_rel"])
            .unwrap_or("relaxed");
        let ordering = ordering(semantics, scope(opcode).unwrap_or(Scope::Device));
        let name = opcode.require(&[
            "add", "cas", "exch", "min", "max", "inc", "dec", "and", "or", "xor",
        ])?;
        let flushes = !opcode.flag("noftz") && shape.ty == Type::F32;
        let update = match (
            name,
            alu::combine(name, shape.ty, flushes),
            alu::combine(name, shape.ty, false),
        ) {
            _ if !matches!(shape.space, Space::Generic | Space::Global | Space::Shared) => {
                return opcode.unsupported();
            }
            ("cas", ..) if shape.length == 1 && shape.ty.bits >= 16 => Update::CompareAndSwap,
            ("exch", ..) if shape.length == 1 && shape.ty.bits >= 32 => Update::Exchange,
            (_, Some(in_global), Some(in_shared)) => Update::Combine {
                in_global,
                in_shared,
            },
            _ => return opcode.unsupported(),
        };
        let results = usize::from(opcode.name == "atom");
        let wanted = results + if name == "cas" { 3 } else { 2 };
        if operands.len() != wanted {
            return Err(wrong_count(wanted, operands.len()));
        }
        let outputs = if results == 1 {
            self.data(&operands[0], shape, true)?
        } else {
            Vec::new()
        };
        let (access, base) = self.access(&operands[results], shape, ordering)?;
        let access = Access {
            is_atomic_word: access.size() == 4,
            ..access
        };
        let mut inputs = vec![base];
        for operand in &operands[results + 1..] {
            inputs.extend(self.data(operand, shape, false)?);
        }
        if name == "cas" {
            self.strengthen_first_guess(access, base);
        }
        self.emit(Op::Atomic(access, Arc::new(update)), &outputs, &inputs);
        Ok(())
    }

    /// Compilers and programmers start a compare-and-swap loop with a plain load. Any value will
    /// do for it, since the swap checks it, so it counts as a relaxed atomic load. For a swap that
    /// stands in for a narrower one, LLVM may load only the rest of the word.
    fn strengthen_first_guess(&mut self, swap: Access, base: Slot) {
        for draft in self.drafts.iter_mut().rev().take(GUESS_DISTANCE) {
            let inputs = &self.builder.program.inputs(&draft.instruction);
            if let Op::Load(load) = &mut draft.instruction.op
                && inputs[0] == base
                && swap.size().checked_sub(load.size()).is_some_and(|spare| {
                    (spare == 0 || swap.is_atomic_word)
                        && load.offset.wrapping_sub(swap.offset) <= spare
                })
            {
                load.ordering.scope.get_or_insert(Scope::Device);
                load.is_atomic_word = swap.is_atomic_word;
                return;
            }
        }
    }

    pub(super) fn fence(
        &mut self,
        opcode: &mut Opcode<'a>,
        operands: &'a [Operand<'a>],
    ) -> Decoded<()> {
        expect_count::<0>(operands)?;
        let semantics = opcode
            .one_of(&["sc", "acq_rel", "acquire", "release"])
            .unwrap_or("acq_rel");
        let Some(scope) = scope(opcode) else {
            return opcode.unsupported();
        };
        self.emit(Op::Fence(ordering(semantics, scope)), &[], &[]);
        Ok(())
    }
}
