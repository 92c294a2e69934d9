//! Executables: the code objects that the program loads, and their symbols.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex};

use amdsim::{CodeObject, Symbol};

use crate::agent::Agent;
use crate::runtime::{RUNTIME, lock};
use crate::status::{Answer, Status};

/// The handle of each is its address.
#[derive(Default)]
struct Executable(Mutex<Vec<Arc<CodeObject>>>);
struct Reader(Vec<u8>);

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_code_object_reader_create_from_memory(
    start: *const u8,
    bytes: usize,
    answer: Answer,
) -> Status {
    // SAFETY: the caller passes that many bytes.
    let image = unsafe { std::slice::from_raw_parts(start, bytes) };
    answer.give(Box::new(Reader(image.into())))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(_: Box<Reader>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    _profile: u32,
    _rounding: u32,
    _options: *const c_char,
    answer: Answer,
) -> Status {
    answer.give(Box::<Executable>::default())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: Box<Executable>) -> Status {
    lock(&executable.0)
        .iter()
        .for_each(|code| RUNTIME.simulator.unload(code));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: &Executable,
    _: Agent,
    reader: &Reader,
) -> Status {
    match RUNTIME.simulator.load(&reader.0) {
        Ok(code) => {
            ptxsim_common::bodies::learn(ptxsim_records::LoopBodies::in_image(&*reader.0));
            lock(&executable.0).push(code);
            Status::SUCCESS
        }
        Err(cause) => {
            eprintln!("amdsim: cannot load a code object: {cause}");
            Status::INVALID_CODE_OBJECT
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate(_: &Executable, answer: Answer) -> Status {
    answer.give(0u32)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_get_symbol_by_name(
    executable: &Executable,
    name: *const c_char,
    _agent: *const Agent,
    answer: Answer,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    // The symbol stays where it is until the executable is destroyed.
    match lock(&executable.0)
        .iter()
        .find_map(|code| code.symbol(&name))
    {
        Some(symbol) => answer.give(symbol),
        None => Status::INVALID_SYMBOL_NAME,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(
    symbol: &Symbol,
    attribute: u32,
    answer: Answer,
) -> Status {
    const IS_KERNEL: u32 = 0;
    const VARIABLE_BYTES: u32 = 9;
    const ARGUMENT_BYTES: u32 = 11;
    const LDS_BYTES: u32 = 13;
    const STACK_BYTES: u32 = 14;
    const HAS_DYNAMIC_STACK: u32 = 15;
    const VARIABLE_ADDRESS: u32 = 21;
    const DESCRIPTOR_ADDRESS: u32 = 22;

    match (attribute, symbol.kernel) {
        (IS_KERNEL, kernel) => answer.give(u32::from(kernel.is_some())),
        (VARIABLE_BYTES, None) => answer.give(symbol.bytes as u32),
        (VARIABLE_ADDRESS, None) | (DESCRIPTOR_ADDRESS, Some(_)) => answer.give(symbol.address),
        (ARGUMENT_BYTES, Some(kernel)) => answer.give(kernel.argument_bytes()),
        (LDS_BYTES, Some(kernel)) => answer.give(kernel.lds_bytes()),
        (STACK_BYTES, Some(kernel)) => answer.give(kernel.stack_bytes()),
        (HAS_DYNAMIC_STACK, Some(kernel)) => answer.give(kernel.has_dynamic_stack()),
        _ => Status::INVALID_ARGUMENT,
    }
}
