//! Deferring a task behind a detached one, running it when it is ready, and waiting for both.
//!
//! The thread that completes a task's last predecessor runs the task if it can. It cannot if the
//! task may use its creator's stack, team or reductions. The creator then runs it at its next
//! `taskwait`, `taskyield`, barrier, or end of a task group or region.

use core::mem;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use super::pending::{Event, Owner, Parent, Record, Records, for_each_own, may_have_records};
use super::reduction::Reductions;
use super::{Code, Dependence, Task};
use crate::base::abort::abort;
use crate::gpu::Gpu;
use crate::openmp::context::Context;
use crate::openmp::thread_state::ThreadState;
use crate::openmp::variables::device_state;

/// Does the work of [`await_region`].
///
/// nvlink charges an indirect call with every function of its signature whose address is taken. The
/// unused parameters give this one a signature that a program's functions are unlikely to have.
type AwaitRegion = extern "C" fn(u32, u64, u32, u32, u64, u32);

/// An [`AwaitRegion`], once a task has been detached.
///
/// Unlike the runtime's other variables, this one is private to each copy of the runtime. Where no
/// code detaches a task, the optimizer then sees that it stays null, and barriers cost no more for
/// it. The price is paid where each file has its own copy: see [`check_none_left`].
static AWAIT_REGION: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

device_state! {
    /// How many tasks are deferred, on the whole device.
    static DEFERRED_TASKS: AtomicU32 = AtomicU32::new(0);
}

/// Makes the record of a detached task that a thread in `state` is creating.
pub(super) fn record_detached<G: Gpu, C: Code>(state: ThreadState) -> Event {
    extern "C" fn await_region<G: Gpu, C: Code>(_: u32, _: u64, _: u32, _: u32, _: u64, _: u32) {
        if may_have_records::<G>() {
            let level = ThreadState::current::<G>().level();
            run_until_none::<G, C>(|record| record.is_task() && record.parent.level >= level);
        }
    }
    // If LLVM knew the one value that is ever stored, every barrier would call the function by name.
    // SAFETY: it reads a local.
    let function = unsafe { ptr::read_volatile(&(await_region::<G, C> as AwaitRegion)) };
    AWAIT_REGION.store(function as *mut (), Relaxed);
    Record::open::<G>(state, true, None)
}

/// Aborts if a deferred task was never run. This is for the time when the image is unloaded.
///
/// That happens only where each file has its own copy of the runtime, and neither the task's region
/// nor any barrier in it is in a file that detaches a task.
pub fn check_none_left<G: Gpu>() {
    if DEFERRED_TASKS.load(Relaxed) != 0 {
        abort!(
            G,
            "a task that depends on a detached one was never run; add a taskwait after it, or "
            "build with devicertl cc or -foffload-lto"
        );
    }
}

/// Records a new task's `dependences` if they matter, and keeps it if it must wait for a predecessor.
///
/// # Safety
/// The caller has the task, filled in. It gives the task up if the result is true.
#[inline(never)]
pub(super) unsafe fn defer<G: Gpu, C: Code>(
    state: ThreadState,
    task: Task,
    dependences: impl ExactSizeIterator<Item = Dependence> + Clone,
) -> bool {
    if dependences.len() == 0 || !may_have_records::<G>() {
        return false;
    }
    // A final task's children are included in it, so they cannot be put off.
    if Context::current::<G>().is_final() {
        await_dependences::<G, C>(state, dependences.clone());
    }
    // SAFETY: no other thread knows of the task yet.
    let own_record = unsafe { &mut (*task.header()).record };
    let Event(mut record) =
        *own_record.get_or_insert_with(|| Record::open::<G>(state, false, None));
    // SAFETY: the record is the caller's, and stays open until its task's body has run.
    Owner::current::<G>().with_records::<G, _>(|records| unsafe {
        record.as_mut().copy_dependences::<G>(dependences);
        let is_blocked = records.is_blocked(record);
        record.as_mut().deferred = is_blocked.then_some(task);
        DEFERRED_TASKS.fetch_add(is_blocked.into(), Relaxed);
        is_blocked
    })
}

/// The two things that a task's completion waits for.
enum Milestone {
    Body,
    Event,
}

/// Notes that the body of a task with a record has ended.
///
/// # Safety
/// It has, and this is said once.
pub(super) unsafe fn end_body<G: Gpu, C: Code>(record: Event) {
    // SAFETY: said once, the milestone has not been passed.
    unsafe { advance::<G, C>(record, Milestone::Body) }
}

/// Fulfils an event.
///
/// # Safety
/// The event has not been fulfilled before.
pub unsafe fn fulfill<G: Gpu, C: Code>(event: Event) {
    // SAFETY: that is what passing this milestone means.
    unsafe { advance::<G, C>(event, Milestone::Event) }
}

/// Notes a milestone, and runs the tasks that become ready through it.
///
/// # Safety
/// The record has not passed that milestone, so it is still open.
#[inline(never)]
unsafe fn advance<G: Gpu, C: Code>(Event(mut record): Event, mut milestone: Milestone) {
    // SAFETY: the record is open, and its owner never changes.
    let owner = unsafe { (*record.as_ptr()).owner };
    loop {
        // SAFETY: the record is open and the owner's, so this lock guards it.
        let next = owner.with_records::<G, _>(|records| unsafe {
            match milestone {
                Milestone::Body => record.as_mut().awaits_body = false,
                Milestone::Event => record.as_mut().awaits_event = false,
            }
            if record.as_ref().awaits_body || record.as_ref().awaits_event {
                return None;
            }
            records.close::<G>(record);
            take_ready::<G>(records)
        });
        let Some((task, its_record)) = next else {
            return;
        };
        // SAFETY: taking it from its record has made the task this thread's.
        unsafe {
            task.begin::<G>();
            (*task.header()).has_next_part = true;
            task.finish_body::<G, C>();
        }
        (record, milestone) = (its_record, Milestone::Body);
    }
}

/// Takes a deferred task that is ready from its record, if the calling thread is to run it.
fn take_ready<G: Gpu>(records: Records<'_>) -> Option<(Task, NonNull<Record>)> {
    let mut record = records.ready()?;
    let (caller, owner) = (Owner::current::<G>(), records.owner);
    let has_reductions = records.iter().any(|record| !record.is_task());
    // SAFETY: the lock that `records` stands for guards the record and its deferred task.
    let task = unsafe {
        let record = record.as_mut();
        let may_help = caller.block == owner.block && !has_reductions && !record.is_owner_waiting;
        let is_callers =
            |task: &mut Task| caller == owner || may_help && !task.captures_stack::<G>();
        record.deferred.take_if(is_callers)?
    };
    DEFERRED_TASKS.fetch_sub(1, Relaxed);
    Some((task, record))
}

/// Runs the calling thread's tasks as they become ready, until it has no record that `is_awaited`.
#[inline(never)]
fn run_until_none<G: Gpu, C: Code>(is_awaited: impl Fn(&Record) -> bool) {
    loop {
        let (next, is_waiting) = Owner::current::<G>().with_records::<G, _>(|records| {
            let next = take_ready::<G>(records);
            let is_waiting = next.is_some() || records.iter().any(|record| is_awaited(record));
            for record in records.iter() {
                record.is_owner_waiting = is_waiting;
            }
            (next, is_waiting)
        });
        match next {
            // SAFETY: taking it from its record has made the task this thread's.
            Some((task, _)) => unsafe { task.submit::<G, C>() },
            None if is_waiting => G::pause(),
            None => return,
        }
    }
}

/// Lets the calling thread's deferred tasks that are ready run, and other threads too.
pub fn yield_now<G: Gpu, C: Code>() {
    if may_have_records::<G>() {
        run_until_none::<G, C>(|_| false);
    }
    G::pause();
}

/// Waits until the children of the task that a thread in `state` is running are complete.
pub fn await_children<G: Gpu, C: Code>(state: ThreadState) {
    if may_have_records::<G>() {
        let parent = Parent::current::<G>(state);
        run_until_none::<G, C>(|record| record.is_child_of(parent));
    }
}

/// Waits for the children that a new one with these `dependences` would have to wait for.
pub fn await_dependences<G: Gpu, C: Code>(
    state: ThreadState,
    dependences: impl Iterator<Item = Dependence> + Clone,
) {
    if may_have_records::<G>() {
        let parent = Parent::current::<G>(state);
        run_until_none::<G, C>(|record| {
            record.is_child_of(parent) && record.precedes(dependences.clone())
        });
    }
}

/// Waits for the tasks that the calling thread has created in its innermost region, or outside any.
///
/// Each thread calls this before a barrier, and at the end of a region or kernel.
#[inline(always)]
pub fn await_region() {
    let function = AWAIT_REGION.load(Relaxed);
    // SAFETY: the variable is null or holds what `record_detached` stored.
    if let Some(wait) = unsafe { mem::transmute::<*mut (), Option<AwaitRegion>>(function) } {
        core::hint::cold_path();
        wait(0, 0, 0, 0, 0, 0);
    }
}

/// Begins a task group.
pub fn begin_group<G: Gpu>() {
    for_each_own::<G>(|record| record.later_groups += 1);
}

/// Waits for the tasks of the caller's innermost group and their descendants, and completes its
/// reductions.
pub fn end_group<G: Gpu, C: Code>() {
    if !may_have_records::<G>() {
        return;
    }
    run_until_none::<G, C>(|record| record.later_groups == 0 && record.is_task());
    let take_reductions = |records: Records<'_>| {
        let record = records.iter().find(|record| record.later_groups == 0)?;
        let reductions = record.reductions;
        // SAFETY: only this thread knows the record of its reductions.
        unsafe { records.close::<G>(record.into()) };
        reductions
    };
    while let Some(reductions) = Owner::current::<G>().with_records::<G, _>(take_reductions) {
        // SAFETY: their record is closed, and the group's tasks are complete.
        unsafe { Reductions::complete::<G>(reductions) };
    }
    for_each_own::<G>(|record| record.later_groups -= 1);
}
