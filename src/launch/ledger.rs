//! Orders the uses of device memory in different streams.
//!
//! `cudarc` has events for this, but it stops looking at them when its last extra stream is dropped,
//! remembers one reader of a buffer, and counts streams for each `CudaContext` value. So one ledger
//! for the process has every unfinished use, by address. An operation waits for those that conflict.

use core::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::vec::Vec;

use cudarc::driver::{CudaEvent, CudaStream};

use super::Result;

/// Finished uses are looked for when there are this many, or twice what the last search left.
const FEW_USES: usize = 64;
/// `CU_STREAM_PER_THREAD`, which is another stream on each thread.
const PER_THREAD_STREAM: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
}

/// What an operation does to a buffer or a view.
#[derive(Clone, Debug)]
pub(super) struct Use {
    pub addresses: Range<u64>,
    pub mode: Mode,
    /// The stream in which `cudarc` allocated the buffer, and will free it.
    pub home: Arc<CudaStream>,
}

impl Use {
    pub fn of<T>(start: u64, length: usize, mode: Mode, home: Arc<CudaStream>) -> Self {
        Self {
            addresses: start..start + (length * size_of::<T>()) as u64,
            mode,
            home,
        }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.addresses, &other.addresses);
        ours.start.max(theirs.start) < ours.end.min(theirs.end)
            && (self.mode == Mode::Write || other.mode == Mode::Write)
    }

    fn covers(&self, other: &Self) -> bool {
        self.addresses.start <= other.addresses.start && other.addresses.end <= self.addresses.end
    }
}

#[derive(Debug)]
struct Entry {
    used: Use,
    stream: Arc<CudaStream>,
    finished: Arc<CudaEvent>,
}

#[derive(Debug, Default)]
pub(super) struct Entries {
    list: Vec<Entry>,
    left_by_search: usize,
}

#[derive(Debug, Default)]
pub(super) struct Ledger(Mutex<Entries>);

impl Ledger {
    /// The ledger that all [`Gpu`](super::Gpu)s share. It goes with the last, since it holds contexts.
    pub fn of_process() -> Arc<Self> {
        static CURRENT: Mutex<Weak<Ledger>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let ledger = current.upgrade().unwrap_or_default();
        *current = Arc::downgrade(&ledger);
        ledger
    }

    /// Keeps other threads from submitting anything.
    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has `operation` put its work in `stream`, after every use that conflicts with its `uses`.
    pub fn submit(
        &self,
        stream: &Arc<CudaStream>,
        uses: &[Use],
        operation: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut entries = self.lock();
        for entry in &entries.list {
            if entry.stream != *stream && uses.iter().any(|own| own.conflicts_with(&entry.used)) {
                stream.wait(&entry.finished)?;
            }
        }
        let homes = || uses.iter().map(|it| &it.home).filter(|&it| it != stream);
        for home in homes().filter(|home| !cudarc_orders(home, stream)) {
            stream.join(home)?;
        }
        stream.context().bind_to_thread()?;
        operation()?;
        if uses.is_empty() {
            return Ok(());
        }

        let finished = Arc::new(stream.record_event(None)?);
        if homes()
            .chain([stream])
            .any(|it| it.cu_stream().addr() == PER_THREAD_STREAM)
        {
            finished.synchronize()?;
        }
        // Nothing tells us when a buffer is dropped, so the stream that will free it waits now.
        for home in homes() {
            home.wait(&finished)?;
        }
        entries.record(stream, uses, &finished);
        Ok(())
    }
}

/// Whether `cudarc`'s events make `stream` wait for what `cudarc` itself did to a buffer in `home`.
fn cudarc_orders(home: &CudaStream, stream: &CudaStream) -> bool {
    Arc::ptr_eq(home.context(), stream.context())
        && home.context().is_managing_stream_synchronization()
}

impl Entries {
    fn record(&mut self, stream: &Arc<CudaStream>, uses: &[Use], finished: &Arc<CudaEvent>) {
        // Whoever would wait for such an entry now waits for one that comes after it.
        self.list.retain(|old| {
            let is_earlier_read = old.used.mode == Mode::Read && old.stream == *stream;
            let replaces = |new: &Use| new.mode == Mode::Write || is_earlier_read;
            !uses
                .iter()
                .any(|new| new.covers(&old.used) && replaces(new))
        });
        if self.list.len() >= FEW_USES.max(2 * self.left_by_search) {
            self.list.retain(|entry| !entry.finished.is_complete());
            self.left_by_search = self.list.len();
        }
        self.list.extend(uses.iter().map(|used| Entry {
            used: used.clone(),
            stream: stream.clone(),
            finished: finished.clone(),
        }));
    }
}
