//! Register limits across units.
//!
//! A kernel with a large team may have few registers, and `nvlink` refuses it if it can reach a
//! function that needs more. `ptxas` sees to that within a unit. A function that is called through a
//! pointer lies in another, and must be compiled for the limit of every kernel that can call it.

use devicertl_toolkit::cubin::Cubin;

use crate::ir::callees;
use crate::ir::workspace::Unit;

/// Whether `cubin` can call a function of the program that it does not hold.
pub fn calls_other_units(cubin: &Cubin) -> bool {
    let mut imports = cubin.imported_functions.iter();
    cubin.calls_pointers() || imports.any(|name| !callees::is_supplied(name))
}

/// The most registers that a function may need if any of the program's `cubins` is to call it.
pub fn limit_of_program<'a>(cubins: impl Iterator<Item = &'a Cubin>) -> Option<u32> {
    let callers = cubins.filter(|cubin| calls_other_units(cubin));
    callers.filter_map(|cubin| cubin.register_limit).min()
}

/// Whether other units can call into `unit`, and it has a function that needs more than `limit`.
pub fn exceeds(unit: &Unit, cubin: &Cubin, limit: u32) -> bool {
    let is_callable = unit.kernel.is_none() || cubin.has_pointer_targets();
    is_callable && cubin.most_function_registers > limit
}
