//! A stack for the AMD kernels whose known frames leave too little room for recursion.
//!
//! The back end marks a kernel with recursion, a call through a pointer or `alloca` as having a dynamic
//! stack. libomptarget then gives it `LIBOMPTARGET_STACK_SIZE` in all, even if its known frames alone
//! are larger. Such a kernel loses the mark here, and states a size with room to spare.
//!
//! LLVM 22 may miss a recursion through several functions, and leave no room for it. That kernel gets the mark.

use std::path::Path;

use anyhow::{Context, Result};
use devicertl_llvm::{Callee, Function, Module};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::analysis::calls::{is_address_taken, with_callees, with_recursion};
use crate::ir::local::Local;
use crate::ir::naming::describe;

/// What libomptarget gives a marked kernel by default.
const DEFAULT_BYTES: u32 = 16 << 10;
/// A kernel with smaller frames keeps its mark, so that the setting can still raise its stack.
const MOST_BYTES_WITH_MARK: u32 = DEFAULT_BYTES / 2;
/// An unmarked kernel has room for its known frames this many times more, since a round of its recursion
/// may take them all.
const SPARE_ROUNDS: u32 = 4;
/// The hardware's limit for a lane of a wave of 64.
const MOST_BYTES: u32 = 131_056;

// In a kernel descriptor.
const STACK_BYTES_AT: usize = 4;
const MARK_AT: usize = 57;
const MARK: u8 = 1 << 3;

/// Changes the descriptors in the code object at `path`, which was made from `code`.
/// With an `allowance`, every marked kernel gets that.
pub fn provide(path: &Path, code: &Module<'_>, allowance: Option<u32>) -> Result<()> {
    let mut image = std::fs::read(path)?;
    let behind_pointers = bytes_behind_pointers(code);
    let recursing = with_recursion(code);
    for (name, at) in descriptors(&image)? {
        let descriptor: &mut [u8; 64] =
            (image[at..].first_chunk_mut()).context("a descriptor is cut short")?;
        let known = u32::from_le_bytes(std::array::from_fn(|index| {
            descriptor[STACK_BYTES_AT + index]
        }));
        let kernel = code.function(&name);
        if kernel.is_some_and(|it| recursing.contains(&it)) {
            descriptor[MARK_AT] |= MARK;
        }
        let is_indirect = kernel.is_some_and(calls_pointer);
        let known = known.saturating_add(if is_indirect { behind_pointers } else { 0 });
        if descriptor[MARK_AT] & MARK == 0 || allowance.is_none() && known <= MOST_BYTES_WITH_MARK {
            continue;
        }
        let bytes = known
            .saturating_add(allowance.unwrap_or(known.saturating_mul(SPARE_ROUNDS)))
            .min(MOST_BYTES);
        descriptor[STACK_BYTES_AT..][..4].copy_from_slice(&bytes.to_le_bytes());
        descriptor[MARK_AT] &= !MARK;
        if allowance.is_none() {
            eprintln!(
                "devicertl: note: the stack has no known bound in {}. It gets {bytes} bytes for each \
                 thread; if that overflows, link with -Xoffload-linker --stack-allowance=BYTES.",
                describe(&name)
            );
        }
    }
    Ok(std::fs::write(path, image)?)
}

fn calls_pointer(kernel: Function<'_>) -> bool {
    let functions = with_callees(kernel)
        .into_iter()
        .filter(|it| it.is_defined());
    (functions.flat_map(Function::calls)).any(|call| matches!(call.callee(), Callee::Pointer))
}

/// The most that the locals of a function with a taken address and of its callees take. The back end
/// counts nothing for a call through a pointer.
fn bytes_behind_pointers(code: &Module<'_>) -> u32 {
    let with_its_callees = |root| {
        let functions = with_callees(root).into_iter().filter(|it| it.is_defined());
        let locals = functions.flat_map(|function| Local::all_in(code, function));
        locals.filter_map(|local| local.bytes).sum::<u64>()
    };
    let roots = code.definitions().into_iter();
    let roots = roots.filter(|&it| !it.is_kernel() && is_address_taken(it));
    let most = roots.map(with_its_callees).max().unwrap_or(0);
    most.try_into().unwrap_or(u32::MAX)
}

/// Each kernel's name, and the offset of its descriptor in the file.
fn descriptors(image: &[u8]) -> Result<Vec<(String, usize)>> {
    let file = object::File::parse(image)?;
    let place = |symbol: object::Symbol| {
        let name = symbol.name().ok()?.strip_suffix(".kd")?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let offset = section.file_range()?.0 + symbol.address() - section.address();
        Some((name.to_owned(), offset as usize))
    };
    Ok(file.dynamic_symbols().filter_map(place).collect())
}
