//! Status codes, and how functions answer.

use std::ffi::{c_char, c_void};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const ERROR: Self = Self(0x1000);
    pub const INVALID_ARGUMENT: Self = Self(0x1001);
    pub const INVALID_ALLOCATION: Self = Self(0x1003);
    pub const OUT_OF_RESOURCES: Self = Self(0x1008);
    pub const INVALID_CODE_OBJECT: Self = Self(0x1010);
    pub const INVALID_SYMBOL_NAME: Self = Self(0x1013);
    pub const EXCEPTION: Self = Self(0x1016);
}

/// The address at which a function is to leave its answer.
#[repr(transparent)]
pub struct Answer(*mut c_void);

impl Answer {
    /// Only C makes an `Answer`, and promises room for the type that the specification names there.
    pub fn give<T>(self, value: T) -> Status {
        if self.0.is_null() {
            return Status::INVALID_ARGUMENT;
        }
        // SAFETY: the caller of the API has promised room for a `T`.
        unsafe { self.0.cast::<T>().write_unaligned(value) };
        Status::SUCCESS
    }

    /// Answers with `text`, padded with zeros to `BYTES`.
    pub fn give_text<const BYTES: usize>(self, text: &str) -> Status {
        let byte = |index| text.as_bytes().get(index).copied().unwrap_or(0);
        self.give::<[u8; BYTES]>(std::array::from_fn(byte))
    }
}

/// A function that is called for each of some handles, with a pointer of the program's.
pub type Visitor = extern "C" fn(u64, *mut c_void) -> Status;

/// Calls `visitor` for each handle, until it says something other than success.
pub fn visit(
    handles: impl IntoIterator<Item = u64>,
    visitor: Visitor,
    data: *mut c_void,
) -> Status {
    let mut statuses = handles.into_iter().map(|handle| visitor(handle, data));
    (statuses.find(|&status| status != Status::SUCCESS)).unwrap_or(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, answer: Answer) -> Status {
    let text = match status {
        Status::SUCCESS => c"HSA_STATUS_SUCCESS",
        Status::INVALID_ARGUMENT => c"HSA_STATUS_ERROR_INVALID_ARGUMENT",
        Status::INVALID_ALLOCATION => c"HSA_STATUS_ERROR_INVALID_ALLOCATION",
        Status::OUT_OF_RESOURCES => {
            c"HSA_STATUS_ERROR_OUT_OF_RESOURCES: The simulated device has no room."
        }
        Status::INVALID_CODE_OBJECT => c"HSA_STATUS_ERROR_INVALID_CODE_OBJECT",
        Status::INVALID_SYMBOL_NAME => c"HSA_STATUS_ERROR_INVALID_SYMBOL_NAME",
        Status::EXCEPTION => c"HSA_STATUS_ERROR_EXCEPTION: The kernel has trapped.",
        _ => c"HSA_STATUS_ERROR",
    };
    answer.give::<*const c_char>(text.as_ptr())
}

/// Defines functions that ignore their arguments and give `status`.
macro_rules! constant_functions {
    ($status:expr => $($name:ident),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> Status {
            $status
        }
    )+};
}

// All agents can use all memory, code is ready once it is loaded, and faults go to a queue's callback.
// Signals and queues stay until the process ends, since the worker may still hold them.
constant_functions!(Status::SUCCESS =>
    hsa_amd_agents_allow_access, hsa_executable_freeze, hsa_amd_register_system_event_handler,
    hsa_signal_destroy, hsa_queue_destroy, hsa_shut_down
);

// libomptarget finds no device unless these exist, but does not need them.
constant_functions!(Status::ERROR =>
    hsa_code_object_deserialize, hsa_code_object_destroy, hsa_executable_create,
    hsa_executable_iterate_symbols, hsa_executable_load_code_object, hsa_system_get_info
);
