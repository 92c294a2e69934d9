//! Tasks, task loops and task reductions.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use bitflags::bitflags;

use super::{Gtid, Ident};
use crate::gpu::Native;
use crate::openmp::memory::inferred_alignment;
use crate::openmp::tasks::reduction::{self, Item, Reductions};
use crate::openmp::tasks::split::Split;
use crate::openmp::tasks::{self, Attributes, Code, Dependence, Event, Task};
use crate::openmp::thread_state::ThreadState;

type Entry = unsafe extern "C" fn(Gtid, *mut Descriptor) -> i32;
type Duplicate = unsafe extern "C" fn(to: Task, from: Task, is_last: i32);

/// The start of a task's descriptor. Its private copies follow, and then what it shares.
#[repr(C)]
struct Descriptor {
    shared: *mut u8,
    entry: Entry,
    part: i32,
    destructors: MaybeUninit<Entry>,
}

bitflags! {
    #[repr(transparent)]
    struct TaskFlags: u32 {
        const FINAL = 0x2;
        const HAS_DESTRUCTORS = 0x8;
    }

    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct DependenceFlags: u8 {
        const OUT = 0x2;
        const MUTEX_IN_OUT_SET = 0x4;
        const IN_OUT_SET = 0x8;
        const ALL_MEMORY = 0x80;
    }
}

#[repr(C)]
struct RawDependence {
    address: usize,
    _bytes: usize,
    flags: DependenceFlags,
}

/// # Safety
/// `first` has `count` elements, unless that is zero, and they outlive the result.
unsafe fn elements<'a, T>(first: *const T, count: u32) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: a count above zero comes with that many elements.
        _ => unsafe { slice::from_raw_parts(first, count as usize) },
    }
}

fn dependences(list: &[RawDependence]) -> impl ExactSizeIterator<Item = Dependence> + Clone {
    use DependenceFlags as Flags;
    list.iter()
        .map(|&RawDependence { address, flags, .. }| match flags {
            _ if flags.contains(Flags::ALL_MEMORY) => Dependence::Everything,
            _ if flags.intersects(Flags::OUT | Flags::MUTEX_IN_OUT_SET) => {
                Dependence::Writes(address)
            }
            _ if flags.contains(Flags::IN_OUT_SET) => Dependence::InSet(address),
            _ => Dependence::Reads(address),
        })
}

/// Calls the functions that clang leaves in a [`Descriptor`].
struct Clang;

impl Code for Clang {
    #[inline(always)]
    unsafe fn run(task: Task) {
        let descriptor = task.descriptor().cast::<Descriptor>();
        // SAFETY: `__kmpc_omp_task_alloc` stored the entry, which takes its own descriptor.
        unsafe { ((*descriptor).entry)(Gtid::current(), descriptor) };
    }

    #[inline(always)]
    unsafe fn destroy(task: Task) {
        let descriptor = task.descriptor().cast::<Descriptor>();
        // SAFETY: clang sets the field of a task that it says has destructors.
        unsafe { (*descriptor).destructors.assume_init()(Gtid::current(), descriptor) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_task_alloc(
    _: *const Ident,
    _: Gtid,
    flags: TaskFlags,
    task_bytes: usize,
    shared_bytes: usize,
    entry: Entry,
) -> Task {
    new_task(flags, task_bytes, shared_bytes, entry)
}

/// `task_bytes` is the size of the struct of a [`Descriptor`] and the private copies.
fn new_task(flags: TaskFlags, task_bytes: usize, shared_bytes: usize, entry: Entry) -> Task {
    let shared_offset = task_bytes.next_multiple_of(align_of::<usize>());
    let task = Task::new::<Native>(Attributes {
        bytes: shared_offset + shared_bytes,
        alignment: inferred_alignment(task_bytes) as u16,
        is_final: flags.contains(TaskFlags::FINAL),
        has_destructors: flags.contains(TaskFlags::HAS_DESTRUCTORS),
    });
    // SAFETY: the task is new, and has room for the descriptor and for what it shares.
    unsafe {
        let descriptor = task.descriptor().cast::<Descriptor>();
        (*descriptor).shared = task.descriptor().add(shared_offset);
        ((*descriptor).entry, (*descriptor).part) = (entry, 0);
    }
    task
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_task(_: *const Ident, _: Gtid, task: Task) -> i32 {
    // SAFETY: the compiler submits a task right after filling it in.
    unsafe { task.submit::<Native, Clang>() };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_task_with_deps(
    _: *const Ident,
    _: Gtid,
    task: Task,
    count: u32,
    list: *const RawDependence,
    _unaliased_count: u32,
    _unaliased: *const RawDependence,
) -> i32 {
    // SAFETY: the list has that length.
    let list = dependences(unsafe { elements(list, count) });
    // SAFETY: the compiler submits a task right after filling it in.
    unsafe { task.submit_after::<Native, Clang>(ThreadState::current::<Native>(), list) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_task_begin_if0(_: *const Ident, _: Gtid, task: Task) {
    // SAFETY: the compiler runs the entry, and then completes the task.
    unsafe { task.begin::<Native>() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_task_complete_if0(_: *const Ident, _: Gtid, task: Task) {
    // SAFETY: the entry has returned.
    unsafe { task.end::<Native, Clang>() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_taskwait_deps_51(
    _: *const Ident,
    _: Gtid,
    count: u32,
    list: *const RawDependence,
    _unaliased_count: u32,
    _unaliased: *const RawDependence,
    is_nowait: i32,
) {
    // SAFETY: the list has that length.
    let list = dependences(unsafe { elements(list, count) });
    let state = ThreadState::current::<Native>();
    if is_nowait == 0 {
        return tasks::await_dependences::<Native, Clang>(state, list);
    }
    // With `nowait`, it is a task that does nothing.
    extern "C" fn empty(_: Gtid, _: *mut Descriptor) -> i32 {
        0
    }
    let task = new_task(TaskFlags::empty(), size_of::<Descriptor>(), 0, empty);
    // SAFETY: the task is new, and has nothing to fill in.
    unsafe { task.submit_after::<Native, Clang>(state, list) }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_taskwait(_: *const Ident, _: Gtid) -> i32 {
    tasks::await_children::<Native, Clang>(ThreadState::current::<Native>());
    0
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_taskyield(_: *const Ident, _: Gtid, _end_part: i32) -> i32 {
    tasks::yield_now::<Native, Clang>();
    0
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_taskgroup(_: *const Ident, _: Gtid) {
    tasks::begin_group::<Native>();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_taskgroup(_: *const Ident, _: Gtid) {
    tasks::end_group::<Native, Clang>();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_task_allow_completion_event(
    _: *const Ident,
    _: Gtid,
    task: Task,
) -> Event {
    // This reference is what makes the linker take that function. With LTO it is null, so it is
    // read as a raw pointer.
    // SAFETY: it reads a local.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::ptr::read_volatile(&(__devicertl_check_tasks as *const ()))
    };
    // SAFETY: this comes between making the task and submitting it.
    unsafe { task.detach::<Native, Clang>(ThreadState::current::<Native>()) }
}

/// Runs when an image that detaches tasks is unloaded. An AMD image has one copy of the runtime.
#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
extern "C" fn __devicertl_check_tasks() {
    tasks::check_none_left::<Native>();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_fulfill_event(event: u64) {
    // SAFETY: a handle is an `Event` that `__kmpc_task_allow_completion_event` gave.
    let event = unsafe { core::mem::transmute::<*mut u8, Event>(event as *mut u8) };
    // SAFETY: OpenMP lets a program fulfil an event once.
    unsafe { tasks::fulfill::<Native, Clang>(event) }
}

/// A hint, and a task runs where it was made.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_reg_task_with_affinity(
    _: *const Ident,
    _: Gtid,
    _: Task,
    _: i32,
    _: *const c_void,
) -> i32 {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskloop_5(
    _: *const Ident,
    _: Gtid,
    pattern: Task,
    _condition: i32,
    lower: *mut u64,
    upper: *mut u64,
    _step: i64,
    _is_ungrouped: i32,
    clause: i32,
    value: u64,
    is_strict: i32,
    finish_copy: Option<Duplicate>,
) {
    const GRAINSIZE: i32 = 1;
    const NUM_TASKS: i32 = 2;
    let split = match clause {
        GRAINSIZE if is_strict != 0 => Split::StrictGrain(value.max(1)),
        GRAINSIZE => Split::Grain(value.max(1)),
        NUM_TASKS => Split::Tasks(value.max(1)),
        _ => Split::Tasks(1),
    };
    // SAFETY: the pattern is filled in and the bounds lie in it, so each has its like in a copy.
    unsafe {
        let (mut first, end) = (*lower, (*upper).wrapping_add(1));
        // clang does not test for an empty loop until a task runs. Its last index has wrapped around,
        // to a negative number or to a huge one.
        let trips = (end.wrapping_sub(first) as i64).max(0) as u64;
        for length in split.tamed(trips).lengths(trips) {
            let task = pattern.duplicate::<Native>();
            let moved = |field: *mut u8| {
                task.descriptor()
                    .offset(field.offset_from(pattern.descriptor()))
            };
            let descriptor = task.descriptor().cast::<Descriptor>();
            (*descriptor).shared = moved((*descriptor).shared);
            *moved(lower.cast()).cast() = first;
            first += length;
            *moved(upper.cast()).cast() = first - 1;
            finish_copy.inspect(|finish_copy| finish_copy(task, pattern, (first == end).into()));
            task.submit::<Native, Clang>();
        }
        pattern.discard::<Native, Clang>();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskloop(
    ident: *const Ident,
    gtid: Gtid,
    pattern: Task,
    condition: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    is_ungrouped: i32,
    clause: i32,
    value: u64,
    finish_copy: Option<Duplicate>,
) {
    // SAFETY: the same call, without `strict`.
    unsafe {
        __kmpc_taskloop_5(
            ident,
            gtid,
            pattern,
            condition,
            lower,
            upper,
            step,
            is_ungrouped,
            clause,
            value,
            0,
            finish_copy,
        );
    }
}

#[repr(C)]
struct RawItem {
    target: *mut u8,
    original: *mut u8,
    bytes: usize,
    initialize: Option<unsafe extern "C" fn(*mut u8, *mut u8)>,
    destroy: Option<unsafe extern "C" fn(*mut u8)>,
    combine: unsafe extern "C" fn(*mut u8, *mut u8),
    _flags: u32,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskred_init(
    _: Gtid,
    count: u32,
    items: *const RawItem,
) -> NonNull<Reductions> {
    // SAFETY: the list has that length.
    let items = unsafe { elements(items, count) }.iter().map(|item| Item {
        target: item.target,
        original: item.original,
        bytes: item.bytes,
        initialize: item.initialize,
        destroy: item.destroy,
        combine: item.combine,
    });
    Reductions::register::<Native>(ThreadState::current::<Native>(), items)
}

/// Each thread gets a group of its own, whose targets are its copies for the construct's reduction.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskred_modifier_init(
    _: *const Ident,
    gtid: Gtid,
    _is_worksharing: i32,
    count: u32,
    items: *const RawItem,
) -> NonNull<Reductions> {
    tasks::begin_group::<Native>();
    // SAFETY: the list has that length.
    unsafe { __kmpc_taskred_init(gtid, count, items) }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_task_reduction_modifier_fini(_: *const Ident, _: Gtid, _is_worksharing: i32) {
    tasks::end_group::<Native, Clang>();
}

/// The handle is null where the compiler cannot see the group, so the variable's address decides.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_task_reduction_get_th_data(
    _: Gtid,
    _group: *const Reductions,
    variable: *mut u8,
) -> *mut u8 {
    reduction::private_copy::<Native>(variable)
}
