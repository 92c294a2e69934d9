//! Each thread's tasks that are not complete although their creator has moved on, and its open task
//! reductions.
//!
//! A deferred task is run by the thread that completes its last predecessor, or by its creator while
//! that waits. Barriers and regions therefore have nothing to look for.

use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::AtomicPtr;

use super::Task;
use super::reduction::Reductions;
use crate::gpu::{Gpu, MAX_BLOCK_THREADS, Scope};
use crate::openmp::buckets::{Buckets, List};
use crate::openmp::context::Context;
use crate::openmp::place::Place;
use crate::openmp::state::{device_state, thread};
use crate::openmp::stop::{allocate_or_stop, stop};
use crate::openmp::team::block_stamp;

/// How long a thread waits for a creator to take over a task that only the creator can run.
const PATIENCE_IN_PAUSES: u32 = 1 << 20;

device_state! {
    static LEDGER: Buckets<Entry> = Buckets::new();
}

/// One item of a `depend` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// `in`.
    Reads(usize),
    /// `inoutset`.
    InSet(usize),
    /// `out`, `inout` or `mutexinoutset`.
    Writes(usize),
    /// `omp_all_memory`.
    Everything,
}

impl Dependence {
    fn conflicts_with(self, other: Self) -> bool {
        use Dependence::{Everything, InSet, Reads, Writes};
        match (self, other) {
            (Everything, _) | (_, Everything) => true,
            (Reads(_), Reads(_)) | (InSet(_), InSet(_)) => false,
            (Reads(a) | InSet(a) | Writes(a), Reads(b) | InSet(b) | Writes(b)) => a == b,
        }
    }
}

/// A thread of a running kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Owner {
    block: u64,
    thread: u32,
}

/// A task among those that its thread is in the middle of.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Parent {
    level: u32,
    depth: u32,
}

/// A task that is not complete, or a group's reductions. The lock of the owner's list guards it.
#[repr(C)]
struct Entry {
    next: AtomicPtr<Entry>,
    owner: Owner,
    parent: Parent,
    has_lost_parent: bool,
    /// The task groups that the owner has begun since, and not ended.
    later_groups: u32,
    /// Whether the owner is waiting, and so will run the task.
    is_watched: bool,
    awaits_event: bool,
    awaits_body: bool,
    /// The task, while it is deferred.
    deferred: Option<Task>,
    dependences: NonNull<[Dependence]>,
    reductions: Option<NonNull<Reductions>>,
}

/// The handle of a detached task's event.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Event(NonNull<Entry>);

impl Parent {
    fn current<G: Gpu>() -> Self {
        Self {
            level: Place::current::<G>().level(),
            depth: Context::current::<G>().task_depth(),
        }
    }
}

/// One thread's entries, under their lock.
#[derive(Clone, Copy)]
struct Page<'a> {
    list: &'a List<Entry>,
    owner: Owner,
}

impl Owner {
    fn current<G: Gpu>() -> Self {
        Self {
            block: block_stamp::<G>(),
            thread: thread::<G>(),
        }
    }

    fn key(self) -> u64 {
        self.block.wrapping_mul(MAX_BLOCK_THREADS as u64) + u64::from(self.thread)
    }

    fn with_page<G: Gpu, R>(self, action: impl FnOnce(Page<'_>) -> R) -> R {
        LEDGER.with::<G, R>(self.key(), |list| action(Page { list, owner: self }))
    }
}

impl<'a> Page<'a> {
    /// Newest first. Callers hold no two references to one entry at once.
    fn entries(self) -> impl Iterator<Item = &'a mut Entry> {
        // SAFETY: the list's lock is held, and an entry lives until it is removed.
        let entries = self.list.nodes().map(|mut entry| unsafe { entry.as_mut() });
        entries.filter(move |entry| entry.owner == self.owner)
    }

    /// Whether `entry` has an older sibling that it depends on.
    fn is_blocked(self, entry: NonNull<Entry>) -> bool {
        let older = self
            .list
            .nodes()
            .skip_while(|&other| other != entry)
            .skip(1);
        // SAFETY: the list's lock is held, and an entry lives until it is removed.
        let (entry, mut older) = unsafe { (entry.as_ref(), older.map(|other| other.as_ref())) };
        older.any(|other| {
            (other.owner, other.parent) == (entry.owner, entry.parent)
                && other.has_lost_parent == entry.has_lost_parent
                && other.precedes(entry.dependences().iter().copied())
        })
    }

    /// A deferred task that nothing blocks any more.
    fn ready(self) -> Option<Event> {
        let deferred = self.entries().filter(|entry| entry.deferred.is_some());
        let mut deferred = deferred.map(NonNull::from);
        deferred.find(|&entry| !self.is_blocked(entry)).map(Event)
    }

    /// Removes and frees an entry.
    ///
    /// # Safety
    /// The entry is on this page, and is not used again.
    unsafe fn close<G: Gpu>(self, entry: NonNull<Entry>) {
        // An owner that finds its list empty takes no lock. The task's writes reach it anyway, since
        // they came before the fence with which this thread took the lock.
        self.list.remove(entry.as_ptr());
        // SAFETY: both blocks came from the heap.
        unsafe {
            let dependences = entry.as_ref().dependences;
            if !dependences.is_empty() {
                G::free(dependences.as_ptr().cast());
            }
            G::free(entry.as_ptr().cast());
        }
    }
}

impl Entry {
    /// Adds an entry for a child of the calling task.
    fn open<G: Gpu>(awaits_event: bool, reductions: Option<NonNull<Reductions>>) -> Event {
        let owner = Owner::current::<G>();
        let entry = allocate_or_stop::<G>(size_of::<Self>(), c"a task").cast();
        // SAFETY: the block is new and on the heap, and only `close` frees it.
        unsafe {
            entry.write(Self {
                next: AtomicPtr::default(),
                owner,
                parent: Parent::current::<G>(),
                has_lost_parent: false,
                later_groups: 0,
                is_watched: false,
                awaits_event,
                awaits_body: true,
                deferred: None,
                dependences: NonNull::from(&[][..]),
                reductions,
            });
            owner.with_page::<G, _>(|page| page.list.push(entry.as_ptr()));
        }
        Event(entry)
    }

    fn dependences(&self) -> &[Dependence] {
        // SAFETY: the entry owns them.
        unsafe { self.dependences.as_ref() }
    }

    fn is_child_of(&self, parent: Parent) -> bool {
        self.reductions.is_none() && self.parent == parent && !self.has_lost_parent
    }

    /// Whether a later sibling with these `dependences` must wait for this task.
    fn precedes(&self, mut dependences: impl Iterator<Item = Dependence>) -> bool {
        dependences.any(|later| {
            self.dependences()
                .iter()
                .any(|own| own.conflicts_with(later))
        })
    }
}

/// False if the calling thread has no entry.
pub(super) fn may_be_open<G: Gpu>() -> bool {
    let may_be_open = LEDGER.may_hold(Owner::current::<G>().key());
    if !may_be_open {
        // Acquires the tasks that other threads have completed for this one.
        G::fence(Scope::Device);
    }
    may_be_open
}

/// Runs `action` on each of the calling thread's entries.
#[inline(always)]
fn each_own<G: Gpu>(action: impl FnMut(&mut Entry)) {
    let owner = Owner::current::<G>();
    if LEDGER.may_hold(owner.key()) {
        owner.with_page::<G, _>(|page| page.entries().for_each(action));
    }
}

pub(super) fn open_detached<G: Gpu>() -> Event {
    Entry::open::<G>(true, None)
}

pub(super) fn open_reductions<G: Gpu>(reductions: NonNull<Reductions>) {
    Entry::open::<G>(false, Some(reductions));
}

/// The first result of `find` on the calling thread's open reductions, innermost first.
pub(super) fn find_in_reductions<G: Gpu, R>(
    find: impl FnMut(NonNull<Reductions>) -> Option<R>,
) -> Option<R> {
    let search = |page: Page<'_>| {
        page.entries()
            .filter_map(|entry| entry.reductions)
            .find_map(find)
    };
    Owner::current::<G>().with_page::<G, _>(search)
}

/// Records a new task's `dependences`, and keeps the task if it must wait for a predecessor.
///
/// # Safety
/// The task is the caller's newest. If this gives false, the caller runs it.
#[inline(never)]
pub(super) unsafe fn defer<G: Gpu>(
    task: Task,
    dependences: impl ExactSizeIterator<Item = Dependence>,
) -> bool {
    let mut copy = NonNull::from(&[][..]);
    // SAFETY: only the caller has the task and the copy, and the lock guards the entry.
    unsafe {
        if dependences.len() != 0 {
            let bytes = dependences.len() * size_of::<Dependence>();
            let first = allocate_or_stop::<G>(bytes, c"a task's dependences").cast::<Dependence>();
            copy = slice::from_raw_parts(first.as_ptr(), dependences.len()).into();
            dependences
                .enumerate()
                .for_each(|(index, item)| first.add(index).write(item));
        }
        let own_entry = &mut (*task.header()).entry;
        let Event(mut entry) = *own_entry.get_or_insert_with(|| Entry::open::<G>(false, None));
        Owner::current::<G>().with_page::<G, _>(|page| {
            entry.as_mut().dependences = copy;
            let is_blocked = page.is_blocked(entry);
            entry.as_mut().deferred = is_blocked.then_some(task);
            is_blocked
        })
    }
}

/// Notes that the calling task ends, so that no later one takes its children for its own.
pub(super) fn disown_children<G: Gpu>() {
    each_own::<G>(|entry| entry.has_lost_parent |= entry.parent == Parent::current::<G>());
}

/// Notes that the body of a recorded task has ended.
///
/// # Safety
/// It has, and this is said once.
pub(super) unsafe fn end_body<G: Gpu>(event: Event) {
    // SAFETY: the caller's promise.
    unsafe { advance::<G>(event, Milestone::Body) }
}

/// Fulfils an event.
///
/// # Safety
/// The event has not been fulfilled before.
pub unsafe fn fulfill<G: Gpu>(event: Event) {
    // SAFETY: the caller's promise.
    unsafe { advance::<G>(event, Milestone::Event) }
}

enum Milestone {
    Body,
    Event,
}

/// What a thread that has completed a task does about the tasks that this has made ready.
enum Next {
    Nothing,
    Run(Task),
    AwaitOwner,
}

/// Notes a milestone, and runs the tasks that become ready through it.
///
/// # Safety
/// The entry has not passed that milestone, so it is still open.
#[inline(never)]
unsafe fn advance<G: Gpu>(Event(entry): Event, milestone: Milestone) {
    // SAFETY: the owner of an open entry never changes.
    let owner = unsafe { (*entry.as_ptr()).owner };
    let (mut passed, mut pauses) = (Some((entry, milestone)), 0);
    loop {
        // SAFETY: the entry is open and on that page, whose lock guards it and its deferred task.
        let next = owner.with_page::<G, _>(|page| unsafe {
            if let Some((mut entry, milestone)) = passed.take() {
                match milestone {
                    Milestone::Body => entry.as_mut().awaits_body = false,
                    Milestone::Event => entry.as_mut().awaits_event = false,
                }
                if entry.as_ref().awaits_body || entry.as_ref().awaits_event {
                    return Next::Nothing;
                }
                page.close::<G>(entry);
            }
            take_ready::<G>(page)
        });
        match next {
            Next::Nothing => return,
            Next::Run(task) => {
                // SAFETY: taking it from its entry has made the task this thread's.
                passed = unsafe { task.run_body::<G>() }.map(|event| (event.0, Milestone::Body))
            }
            Next::AwaitOwner if pauses < PATIENCE_IN_PAUSES => pauses += 1,
            Next::AwaitOwner => stop!(
                G,
                "a task that depends on a detached one can run only on the thread that created "
                "it; add a taskwait there"
            ),
        }
    }
}

/// # Safety
/// The page's lock is held.
unsafe fn take_ready<G: Gpu>(page: Page<'_>) -> Next {
    let Some(Event(mut entry)) = page.ready() else {
        return Next::Nothing;
    };
    let (caller, owner) = (Owner::current::<G>(), page.owner);
    let has_reductions = page.entries().any(|entry| entry.reductions.is_some());
    // SAFETY: the lock guards the entry and its deferred task.
    unsafe {
        let entry = entry.as_mut();
        let is_portable = |task: &mut Task| {
            caller.block == owner.block && !has_reductions && !task.is_tied_to_stack::<G>()
        };
        if caller != owner && entry.is_watched {
            return Next::Nothing;
        }
        let task = entry
            .deferred
            .take_if(|task| caller == owner || is_portable(task));
        task.map_or(Next::AwaitOwner, Next::Run)
    }
}

/// Runs the calling thread's tasks as they become ready, until it has no entry that `is_awaited`.
#[inline(never)]
fn await_entries<G: Gpu>(is_awaited: impl Fn(&Entry) -> bool) {
    loop {
        let (next, is_waiting) = Owner::current::<G>().with_page::<G, _>(|page| {
            // SAFETY: the lock is held.
            let next = unsafe { take_ready::<G>(page) };
            let is_waiting =
                matches!(next, Next::Run(_)) || page.entries().any(|entry| is_awaited(entry));
            page.entries()
                .for_each(|entry| entry.is_watched = is_waiting);
            (next, is_waiting)
        });
        match next {
            // SAFETY: taking it from its entry has made the task this thread's.
            Next::Run(task) => unsafe { task.run::<G>() },
            _ if is_waiting => G::pause(),
            _ => return,
        }
    }
}

/// Waits until the calling task's children are complete.
pub fn await_children<G: Gpu>() {
    if may_be_open::<G>() {
        let parent = Parent::current::<G>();
        await_entries::<G>(|entry| entry.is_child_of(parent));
    }
}

/// Waits for the children that a new one with these `dependences` would have to wait for.
pub fn await_dependences<G: Gpu>(dependences: impl Iterator<Item = Dependence> + Clone) {
    if may_be_open::<G>() {
        let parent = Parent::current::<G>();
        await_entries::<G>(|entry| {
            entry.is_child_of(parent) && entry.precedes(dependences.clone())
        });
    }
}

/// Begins a task group.
pub fn begin_group<G: Gpu>() {
    each_own::<G>(|entry| entry.later_groups += 1);
}

/// Waits for the tasks of the caller's innermost group and their descendants, and completes its
/// reductions.
pub fn end_group<G: Gpu>() {
    if !may_be_open::<G>() {
        return;
    }
    await_entries::<G>(|entry| entry.later_groups == 0 && entry.reductions.is_none());
    let take_reductions = |page: Page<'_>| {
        let entry = page.entries().find(|entry| entry.later_groups == 0)?;
        let reductions = entry.reductions;
        // SAFETY: only this thread knows the entry of its reductions.
        unsafe { page.close::<G>(entry.into()) };
        reductions
    };
    while let Some(reductions) = Owner::current::<G>().with_page::<G, _>(take_reductions) {
        // SAFETY: their entry is closed, and the group's tasks are complete.
        unsafe { Reductions::complete::<G>(reductions) };
    }
    each_own::<G>(|entry| entry.later_groups -= 1);
}
