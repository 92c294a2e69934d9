//! Where the threads of one block wait for each other.

use std::collections::BTreeMap;
use std::string::String;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::vec::Vec;
use std::{format, vec};

/// A barrier or warp operation. Threads meet only if they name the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meeting {
    /// A barrier for the threads below this rank.
    Barrier { name: &'static str, threads: usize },
    /// An operation for some lanes of the warp that starts at thread `first`.
    Warp {
        name: &'static str,
        first: usize,
        lanes: u64,
    },
}

impl Meeting {
    /// The ranks that it spans in a block of `size`, and whether each takes part.
    fn seats(self, size: usize) -> impl Iterator<Item = (usize, bool)> {
        let (ranks, lanes) = match self {
            Self::Barrier { threads, .. } => (0..threads.min(size), None),
            Self::Warp { first, lanes, .. } => (first..size.min(first + 64), Some(lanes)),
        };
        let seats = ranks.enumerate();
        seats.map(move |(seat, rank)| (rank, lanes.is_none_or(|lanes| lanes >> seat & 1 == 1)))
    }
}

/// What each seat of a meeting brought. Those that took no part have nothing.
pub(super) type Words = Arc<[Option<u32>]>;

#[derive(Clone)]
enum Status {
    Running,
    Waiting(Meeting, u32),
    Released(Words),
    Exited,
}

struct State {
    threads: Vec<Status>,
    is_abandoned: bool,
}

/// Why a meeting did not take place.
pub(super) enum Cancelled {
    /// Another thread failed.
    Abandoned,
    /// Every thread waits. The text says who waits where.
    Deadlock(String),
}

/// The meetings of one block.
pub(super) struct Meetings {
    state: Mutex<State>,
    wakers: Vec<Condvar>,
}

impl Meetings {
    pub fn new(threads: usize) -> Self {
        Self {
            wakers: (0..threads).map(|_| Condvar::new()).collect(),
            state: Mutex::new(State {
                threads: vec![Status::Running; threads],
                is_abandoned: false,
            }),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Brings `word`, and waits for all members that have not exited.
    pub fn attend(&self, rank: usize, meeting: Meeting, word: u32) -> Result<Words, Cancelled> {
        let mut state = self.lock();
        state.threads[rank] = Status::Waiting(meeting, word);
        self.hold_if_complete(&mut state, meeting);
        state.check_progress()?;
        loop {
            if let Status::Released(words) = state.threads[rank].clone() {
                state.threads[rank] = Status::Running;
                return Ok(words);
            }
            if state.is_abandoned {
                return Err(Cancelled::Abandoned);
            }
            state = self.wakers[rank]
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Ends a thread, for which no meeting waits any longer.
    pub fn leave(&self, rank: usize) -> Result<(), Cancelled> {
        let mut state = self.lock();
        state.threads[rank] = Status::Exited;
        for meeting in state.waiting().into_keys() {
            self.hold_if_complete(&mut state, meeting);
        }
        state.check_progress()
    }

    /// Cancels all meetings, present and future.
    pub fn abandon(&self) {
        self.lock().is_abandoned = true;
        self.wakers.iter().for_each(Condvar::notify_one);
    }

    fn hold_if_complete(&self, state: &mut State, meeting: Meeting) {
        let words =
            meeting
                .seats(self.wakers.len())
                .map(|(rank, takes_part)| match state.threads[rank] {
                    _ if !takes_part => Some(None),
                    Status::Exited => Some(None),
                    Status::Waiting(at, word) if at == meeting => Some(Some(word)),
                    _ => None,
                });
        let Some(words) = words.collect::<Option<Words>>() else {
            return;
        };
        for ((rank, _), word) in meeting.seats(self.wakers.len()).zip(words.iter()) {
            if word.is_some() {
                state.threads[rank] = Status::Released(words.clone());
                self.wakers[rank].notify_one();
            }
        }
    }
}

impl State {
    /// The ranks that wait at each meeting.
    fn waiting(&self) -> BTreeMap<Meeting, Vec<usize>> {
        let mut waiting = BTreeMap::<_, Vec<_>>::new();
        for (rank, status) in self.threads.iter().enumerate() {
            if let Status::Waiting(meeting, _) = *status {
                waiting.entry(meeting).or_default().push(rank);
            }
        }
        waiting
    }

    fn check_progress(&self) -> Result<(), Cancelled> {
        let can_run = |status: &Status| matches!(status, Status::Running | Status::Released(_));
        if self.is_abandoned || self.threads.iter().rev().any(can_run) {
            return Ok(());
        }
        let describe = |(meeting, ranks): (Meeting, Vec<usize>)| {
            let place = match meeting {
                Meeting::Barrier { name, .. } => String::from(name),
                Meeting::Warp { name, lanes, .. } => format!("{name} for the lanes {lanes:#x}"),
            };
            format!(
                "\n  {} from thread {} on wait at a {place}",
                ranks.len(),
                ranks[0]
            )
        };
        match self.waiting().into_iter().map(describe).collect::<String>() {
            report if report.is_empty() => Ok(()),
            report => Err(Cancelled::Deadlock(report)),
        }
    }
}
