//! A view of the calls with which the host's code launches kernels.

use devicertl_llvm::{Call, Function, Instruction, Module, Opcode, Value, Variable};

use crate::analysis::addresses::{root, without_constant_offset};
use crate::ir::calls::SLOT_BYTES;

pub const LAUNCH: &str = "__tgt_target_kernel";
const MAP_TYPES: &str = ".offload_maptypes";
const SIZES: &str = ".offload_sizes";
// Bits of a map type.
const TO: i64 = 0x1;
const TARGET_PARAMETER: i64 = 0x20;
const PRIVATE: i64 = 0x80;
/// The argument of the call that is named `.KERNEL.region_id`.
const REGION: usize = 4;
/// The one that points to the description of the launch.
const DESCRIPTION: usize = 5;
// The offsets of that description's fields.
const BASE_POINTERS: i64 = 8;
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

/// One of a kernel's parameters, as the host fills it.
pub struct Argument<'h> {
    pub position: usize,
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

    pub fn arguments(&self) -> Option<Vec<Argument<'h>>> {
        let types =
            (self.earlier_stores()).find_map(|it| map_types(it.operand(0).as_variable()?))?;
        let types = (0..)
            .zip(types)
            .filter(|(_, it)| it & TARGET_PARAMETER != 0);
        let earlier = std::iter::successors(self.call.previous(), |each| each.previous());
        let sizes = earlier
            .flat_map(|it| it.operands())
            .find_map(|it| numbers(it.as_variable()?, SIZES));
        let size = |index| Some(*sizes.as_ref()?.get(index as usize)? as u64);
        let bases = self.store_to(self.call.operand(DESCRIPTION), BASE_POINTERS);
        // The launch environment comes first or last, by release, and only the latter has a map type.
        let parameters = self.kernel.parameters().into_iter().enumerate();
        let parameters = Vec::from_iter(parameters.filter(|(_, it)| it.name() != "dyn_ptr"));
        let arguments = Vec::from_iter(parameters.iter().zip(types).map(
            |(&(position, _), (index, map_type))| {
                let store =
                    bases.and_then(|it| self.store_to(it.operand(0), index * SLOT_BYTES as i64));
                let value = store.map(|it| it.operand(0));
                Argument {
                    position,
                    map_type,
                    bytes: size(index).unwrap_or(0),
                    value,
                }
            },
        ));
        (arguments.len() == parameters.len()).then_some(arguments)
    }
}
