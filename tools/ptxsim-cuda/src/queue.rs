//! The work that streams hold, and the order that the driver's documentation gives it.
//!
//! Nothing here runs anything. [`Queue::take_for`] says what may run when the host waits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::thread::{self, ThreadId};

use ptxsim::Choices;

use crate::driver::Ordinal;
use crate::handles::Handle;

/// Names a piece of work. A later one has a higher ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The default stream, which waits for the blocking ones as they wait for it.
    Legacy,
    /// `CU_STREAM_PER_THREAD`, which is a blocking stream.
    OfThread(ThreadId),
    Blocking(Handle),
    NonBlocking(Handle),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stream {
    pub gpu: Ordinal,
    pub kind: Kind,
}

impl Stream {
    /// The stream that one of the API's reserved handles stands for.
    pub fn default_of(gpu: Ordinal, handle: Handle) -> Self {
        let kind = match handle {
            Handle::PER_THREAD_STREAM => Kind::OfThread(thread::current().id()),
            _ => Kind::Legacy,
        };
        Self { gpu, kind }
    }

    /// Whether new work in this stream comes after all that `other` holds.
    fn follows(self, other: Self) -> bool {
        let is_implied = match (self.kind, other.kind) {
            (Kind::NonBlocking(_), _) | (_, Kind::NonBlocking(_)) => false,
            (own, other) => own == Kind::Legacy || other == Kind::Legacy,
        };
        self == other || self.gpu == other.gpu && is_implied
    }
}

struct Pending<W> {
    work: W,
    stream: Stream,
    after: Vec<Ticket>,
    was_polled: bool,
}

pub struct Queue<W> {
    pending: BTreeMap<Ticket, Pending<W>>,
    /// The newest work of each stream that has any.
    tails: HashMap<Stream, Ticket>,
    issued: u64,
    choices: Choices,
    /// Whether a wait may also run work that it does not need.
    runs_others: bool,
}

impl<W> Queue<W> {
    pub fn new(seed: u64) -> Self {
        Self {
            pending: BTreeMap::new(),
            tails: HashMap::new(),
            issued: 0,
            // Launches number their choices from 0 up.
            choices: Choices::new(seed, u64::MAX),
            runs_others: seed.is_multiple_of(2),
        }
    }

    fn tails_where(&self, is_chosen: impl Fn(Stream) -> bool) -> Vec<Ticket> {
        let chosen = self.tails.iter().filter(|(stream, _)| is_chosen(**stream));
        chosen.map(|(_, &ticket)| ticket).collect()
    }

    /// What new work in `stream` would wait for.
    pub fn ahead_of(&self, stream: Stream) -> Vec<Ticket> {
        self.tails_where(|other| stream.follows(other))
    }

    /// The newest work of each stream of `gpu`.
    pub fn all_of(&self, gpu: Ordinal) -> Vec<Ticket> {
        self.tails_where(|stream| stream.gpu == gpu)
    }

    /// The ticket that the next [`push`](Self::push) gives.
    pub fn next_ticket(&self) -> Ticket {
        Ticket(self.issued)
    }

    /// Adds work to `stream` that also waits for an `event`.
    pub fn push(&mut self, stream: Stream, event: Option<Ticket>, work: W) -> Ticket {
        let (ticket, mut after) = (self.next_ticket(), self.ahead_of(stream));
        self.issued += 1;
        after.extend(event);
        let pending = Pending {
            work,
            stream,
            after,
            was_polled: false,
        };
        self.pending.insert(ticket, pending);
        self.tails.insert(stream, ticket);
        ticket
    }

    pub fn is_pending(&self, ticket: Ticket) -> bool {
        self.pending.contains_key(&ticket)
    }

    /// Whether a query should find `goals` unfinished. Only the first does, so that polling ends.
    pub fn resists_poll(&mut self, goals: &[Ticket]) -> bool {
        let mut resists = false;
        for goal in goals {
            if let Some(pending) = self.pending.get_mut(goal) {
                resists |= !std::mem::replace(&mut pending.was_polled, true);
            }
        }
        resists
    }

    /// Takes out the work that `goals` need, in an order in which it may run.
    ///
    /// Under seed 0 that is nothing else, and the newest goes first wherever there is a choice.
    /// Other seeds choose freely, and the even ones now and then let other streams overtake.
    pub fn take_for(&mut self, goals: &[Ticket]) -> Vec<(Ordinal, W)> {
        let mut others = self.tails_where(|_| true);
        others.sort();
        others.retain(|_| self.runs_others && self.choices.below(4) == 1);
        let (mut wanted, mut unseen) = (BTreeSet::new(), [goals, &others].concat());
        while let Some(ticket) = unseen.pop() {
            if let Some(pending) = self.pending.get(&ticket)
                && wanted.insert(ticket)
            {
                unseen.extend(&pending.after);
            }
        }

        // Each stream's part, with the oldest at the end.
        let mut lines: Vec<Vec<Ticket>> = Vec::new();
        for &ticket in wanted.iter().rev() {
            let stream = |ticket| self.pending[&ticket].stream;
            match lines.iter_mut().find(|it| stream(it[0]) == stream(ticket)) {
                Some(line) => line.push(ticket),
                None => lines.push(vec![ticket]),
            }
        }
        let mut order = Vec::new();
        while order.len() < wanted.len() {
            let is_ready =
                |it: &Ticket| !self.pending[it].after.iter().any(|&it| self.is_pending(it));
            let mut ready = Vec::from_iter(
                lines
                    .iter_mut()
                    .filter(|it| it.last().is_some_and(is_ready)),
            );
            ready.sort_by_key(|line| std::cmp::Reverse(line.last().copied()));
            let choice = self.choices.below(ready.len());
            let ticket = ready[choice].pop().expect("the line has a ready head");
            let Pending { work, stream, .. } = self.pending.remove(&ticket).expect("it is wanted");
            order.push((stream.gpu, work));
        }
        self.tails.retain(|_, tail| self.pending.contains_key(tail));
        order
    }
}
