//! A view of the calls with which the host's code launches kernels.

use devicertl_llvm::{Call, Function, Instruction, Module, Opcode, Value, Variable};

use crate::analysis::addresses::{root, without_constant_offset};
use crate::analysis::calls::named_by;
use crate::ir::calls::SLOT_BYTES;

pub const LAUNCH: &str = "__tgt_target_kernel";
const TASK: &str = "__kmpc_omp_target_task_alloc";
const MAP_TYPES: &str = ".offload_maptypes";
const SIZES: &str = ".offload_sizes";
// Bits of a map type.
pub const TO: i64 = 0x1;
pub const FROM: i64 = 0x2;
pub const POINTER_AND_OBJECT: i64 = 0x10;
const TARGET_PARAMETER: i64 = 0x20;
const PRIVATE: i64 = 0x80;
pub const LITERAL: i64 = 0x100;
pub const IMPLICIT: i64 = 0x200;
const MEMBER_OF: i64 = -1 << 48;
/// The argument of the call that is named `.KERNEL.region_id`.
const REGION: usize = 4;
/// The one that points to the description of the launch.
const DESCRIPTION: usize = 5;
// The offsets of that description's fields.
const BASE_POINTERS: i64 = 8;
const POINTERS: i64 = 16;
const TYPES: i64 = 32;
const THREAD_LIMIT: i64 = 84;

pub fn map_types(variable: Variable<'_>) -> Option<Vec<i64>> {
    numbers(variable, MAP_TYPES)
}

/// The contents of `variable`, if its name starts with `prefix`.
fn numbers(variable: Variable<'_>, prefix: &str) -> Option<Vec<i64>> {
    let array = variable
        .name()
        .starts_with(prefix)
        .then(|| variable.initial_value())??;
    Some(Vec::from_iter(
        (0..).map_while(|index| array.part(index)?.as_integer()),
    ))
}

/// Whether the launch gets a copy of its own of an object with that `map_type`.
pub fn is_first_private(map_type: i64) -> bool {
    map_type & (TO | PRIVATE) == TO | PRIVATE
}

/// The bits that make a map part of the struct of an earlier `entry`.
pub fn member_of(entry: usize) -> i64 {
    (entry as i64 + 1) << MEMBER_OF.trailing_zeros()
}

pub fn is_member(map_type: i64, entry: usize) -> bool {
    map_type & MEMBER_OF == member_of(entry)
}

/// Whether `local` is one of the arrays that describe maps: it goes to an entry point, by itself or
/// in the description of a launch.
pub fn goes_to_libomptarget(local: Value<'_>) -> bool {
    let is_entry = |it: Value| {
        it.as_call()
            .is_some_and(|call| call.target_name().starts_with("__tgt_"))
    };
    let parts = local
        .users()
        .into_iter()
        .filter(|it| it.operation() == Some(Opcode::LLVMGetElementPtr));
    let hands_over = |address: Value<'_>| {
        address
            .users()
            .into_iter()
            .any(|user| match user.source(Opcode::LLVMStore) {
                Some(stored) => {
                    stored == address && root(user.operand(1)).users().into_iter().any(is_entry)
                }
                None => is_entry(user),
            })
    };
    local.operation() == Some(Opcode::LLVMAlloca) && parts.chain([local]).any(hands_over)
}

pub struct Launch<'h, 'd> {
    host: &'h Module<'h>,
    call: Call<'h>,
    pub kernel: Function<'d>,
}

/// One of a launch's maps.
pub struct Entry<'h> {
    pub map_type: i64,
    /// Its base address, or the value that it passes, if the host stores that just before the launch.
    pub base: Option<Value<'h>>,
    /// The address of its first byte, likewise.
    pub start: Option<Value<'h>>,
}

/// One of a kernel's parameters, as the host fills it.
pub struct Argument<'h> {
    pub position: usize,
    /// Its position among the launch's [entries](Launch::entries).
    pub entry: usize,
    pub map_type: i64,
    /// How much is mapped, or zero if that is no constant.
    pub bytes: u64,
    /// What the host passes, if it stores that just before the launch.
    pub value: Option<Value<'h>>,
}

impl<'h, 'd> Launch<'h, 'd> {
    /// Those of the kernels that `device` has.
    pub fn all(host: &'h Module<'h>, device: &'d Module<'_>) -> Vec<Self> {
        let calls = host.function(LAUNCH).map(Function::call_sites);
        let of = |call: Call<'h>| {
            let region = call.operand(REGION).name();
            let kernel = device.function(region.strip_prefix('.')?.strip_suffix(".region_id")?)?;
            Some(Self { host, call, kernel })
        };
        calls.into_iter().flatten().filter_map(of).collect()
    }

    fn earlier_stores(&self) -> impl Iterator<Item = Instruction<'h>> {
        let earlier = std::iter::successors(self.call.previous(), |each| each.previous());
        earlier.filter(|it| it.opcode() == Opcode::LLVMStore)
    }

    /// The last store in front of the call to that `offset` from `base`.
    fn store_to(&self, base: Value<'h>, offset: i64) -> Option<Instruction<'h>> {
        let place = |address| without_constant_offset(address, self.host.layout());
        let (base, start) = place(base);
        (self.earlier_stores()).find(|it| place(it.operand(1)) == (base, start + offset))
    }

    /// The store of the most threads that a block may have along each axis.
    pub fn thread_limit(&self) -> Option<Instruction<'h>> {
        self.store_to(self.call.operand(DESCRIPTION), THREAD_LIMIT)
    }

    /// The store that puts the map types into the description, and those types.
    pub fn map_types(&self) -> Option<(Instruction<'h>, Vec<i64>)> {
        let store = self.store_to(self.call.operand(DESCRIPTION), TYPES)?;
        Some((store, map_types(store.operand(0).as_variable()?)?))
    }

    /// Replaces those types. False if they are not known.
    pub fn set_map_types(&self, types: &[i64]) -> bool {
        let word = self.host.context().integer(64);
        let words = Vec::from_iter(types.iter().map(|&it| word.constant(it as u64)));
        let array = self
            .map_types()
            .and_then(|it| it.0.operand(0).as_variable());
        array
            .inspect(|it| it.define(word.constant_array(&words)))
            .is_some()
    }

    /// The array that the description has in that `field`.
    fn array(&self, field: i64) -> Option<Value<'h>> {
        Some((self.store_to(self.call.operand(DESCRIPTION), field)?).operand(0))
    }

    /// The array of each map's [start](Entry::start).
    pub fn starts(&self) -> Option<Value<'h>> {
        self.array(POINTERS)
    }

    pub fn entries(&self) -> Vec<Entry<'h>> {
        let (types, arrays) = (
            self.map_types().map(|it| it.1),
            [self.array(BASE_POINTERS), self.starts()],
        );
        let entry = |(index, map_type): (i64, i64)| {
            let element =
                |array| Some(self.store_to(array?, index * SLOT_BYTES as i64)?.operand(0));
            let [base, start] = arrays.map(element);
            Entry {
                map_type,
                base,
                start,
            }
        };
        (0..).zip(types.unwrap_or_default()).map(entry).collect()
    }

    /// The [start](Entry::start) of that `entry` of a deferred launch, which must not be a constant.
    pub fn deferred_start(&self, entry: usize) -> Option<Value<'h>> {
        let own = self.call.function();
        let runs_launch = |it: Function| it == own || it.calls().any(|it| it.target() == Some(own));
        let mut tasks = self.host.function(TASK)?.call_sites().into_iter();
        let task = tasks.find(|it| named_by(*it).into_iter().any(runs_launch))?;
        let earlier = std::iter::successors(task.previous(), |each| each.previous());
        let mut stores = earlier.filter(|it| it.opcode() == Opcode::LLVMStore);
        let store = stores.find(|it| {
            let (array, offset) = without_constant_offset(it.operand(1), self.host.layout());
            // The bases come first, and the mappers are constants.
            let is_array = |it: Instruction| {
                it.allocated_type().element() == Some(self.host.context().pointer())
            };
            array.operation() == Some(Opcode::LLVMAlloca)
                && array.as_instruction().is_some_and(is_array)
                && offset == entry as i64 * SLOT_BYTES as i64
                && !it.operand(0).is_constant()
        });
        Some(store?.operand(0))
    }

    /// The position of the map for the kernel's parameter of that `name`.
    pub fn entry_of(&self, name: &str) -> Option<usize> {
        let position = (self.kernel.parameters().iter()).position(|it| it.name() == name)?;
        Some((self.arguments()?.iter().find(|it| it.position == position))?.entry)
    }

    pub fn arguments(&self) -> Option<Vec<Argument<'h>>> {
        let entries = self.entries().into_iter().enumerate();
        let entries = entries.filter(|(_, it)| it.map_type & TARGET_PARAMETER != 0);
        let earlier = std::iter::successors(self.call.previous(), |each| each.previous());
        let sizes = earlier
            .flat_map(|it| it.operands())
            .find_map(|it| numbers(it.as_variable()?, SIZES));
        let size = |index: usize| Some(*sizes.as_ref()?.get(index)? as u64);
        // The launch environment comes first or last, by release, and only the latter has a map type.
        let parameters = self.kernel.parameters().into_iter().enumerate();
        let parameters = Vec::from_iter(parameters.filter(|(_, it)| it.name() != "dyn_ptr"));
        let arguments = Vec::from_iter(parameters.iter().zip(entries).map(
            |(&(position, _), (index, entry))| Argument {
                position,
                map_type: entry.map_type,
                bytes: size(index).unwrap_or(0),
                value: entry.base,
                entry: index,
            },
        ));
        (arguments.len() == parameters.len()).then_some(arguments)
    }
}
