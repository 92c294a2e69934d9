//! OpenMP's simple and nestable locks.
//!
//! They work across the whole device, since programs share them between teams.

use core::ptr;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::Context;
use super::thread_state::ThreadState;
use super::variables::thread;
use crate::base::abort::{Checks, abort};
use crate::gpu::{Axis, Gpu, MAX_BLOCK_THREADS, Scope};

/// The low bits of a lock's word count how often it is set. The others name the owner.
const COUNT_BITS: u32 = 14;
const MAX_COUNT: u64 = (1 << COUNT_BITS) - 1;
const TASK_BITS: u32 = 6;
const THREAD_SHIFT: u32 = COUNT_BITS + TASK_BITS;
const THREAD_BITS: u32 = MAX_BLOCK_THREADS.ilog2();
const BLOCK_BITS: u32 = 22;

/// The word of a lock that the calling thread has set once. Blocks and launches that run at the same
/// time differ in the bits that are kept.
fn thread_word<G: Gpu>() -> u64 {
    let block = u64::from(G::block_id(Axis::X)) & ((1 << BLOCK_BITS) - 1);
    let block = G::launch_id() << BLOCK_BITS | block;
    (block << THREAD_BITS | u64::from(thread::<G>())) << THREAD_SHIFT | 1
}

/// The word of a lock that the calling task has set once.
fn task_word<G: Gpu>() -> u64 {
    // The odd factor keeps a region's implicit task apart from the few tasks that enclose it.
    let task = 19 * ThreadState::current::<G>().level() + Context::current::<G>().task_depth();
    thread_word::<G>() | u64::from(task % (1 << TASK_BITS)) << COUNT_BITS
}

/// An `omp_lock_t` or an `omp_nest_lock_t`, in whatever memory the program put it.
#[derive(Debug)]
#[repr(transparent)]
pub struct Lock(AtomicU64);

impl Lock {
    /// The lock's word, if it lies in the caller's stack. That supports no atomic instruction, and needs none.
    fn private_word<G: Gpu>(&self) -> Option<*mut u64> {
        G::is_private(ptr::from_ref(self).cast()).then_some(self.0.as_ptr())
    }

    fn word<G: Gpu>(&self) -> u64 {
        match self.private_word::<G>() {
            // SAFETY: no other thread can reach it.
            Some(word) => unsafe { word.read() },
            None => self.0.load(Relaxed),
        }
    }

    fn set_word<G: Gpu>(&self, value: u64) {
        match self.private_word::<G>() {
            // SAFETY: no other thread can reach it.
            Some(word) => unsafe { word.write(value) },
            None => self.0.store(value, Relaxed),
        }
    }

    /// Takes the lock if it is free, and otherwise gives its word.
    fn try_take<G: Gpu>(&self, owner: u64) -> Result<(), u64> {
        match self.word::<G>() {
            0 if self.private_word::<G>().is_some() => self.set_word::<G>(owner),
            0 => {
                self.0.compare_exchange(0, owner, Relaxed, Relaxed)?;
                // Acquires the last owner's writes.
                G::fence(Scope::Device);
            }
            word => return Err(word),
        }
        Ok(())
    }

    fn take<G: Gpu>(&self, owner: u64) {
        let warp_of = |word: u64| (word >> THREAD_SHIFT) / u64::from(G::warp_size());
        while let Err(word) = self.try_take::<G>(owner) {
            if !G::HAS_INDEPENDENT_LANES && warp_of(word) == warp_of(owner) {
                abort!(
                    G,
                    "a lock is held by a lane of the same wave, which cannot run while this one "
                    "waits; use critical, or call omp_test_lock in a loop whose flag is volatile"
                );
            }
            G::pause();
        }
    }

    fn release<G: Gpu>(&self) {
        // Releases the owner's writes.
        G::fence(Scope::Device);
        self.set_word::<G>(0);
        G::wake();
    }

    /// How often the calling task has set the lock.
    fn own_count<G: Gpu>(&self) -> u64 {
        let word = self.word::<G>();
        match word >> COUNT_BITS == task_word::<G>() >> COUNT_BITS {
            true => word & MAX_COUNT,
            false => 0,
        }
    }

    fn check_owner<G: Gpu>(&self, checks: Checks) {
        if checks == Checks::On && self.own_count::<G>() == 0 {
            abort!(
                G,
                "the lock at %p is unset by a task that is not the owner",
                self.0.as_ptr()
            );
        }
    }

    /// A simple lock needs its owner only for the checks.
    fn simple_owner<G: Gpu>(checks: Checks) -> u64 {
        match checks {
            Checks::On => task_word::<G>(),
            Checks::Off if G::HAS_INDEPENDENT_LANES => 1,
            Checks::Off => thread_word::<G>(),
        }
    }

    /// Makes the lock free.
    pub fn initialize<G: Gpu>(&self) {
        self.set_word::<G>(0);
    }

    /// Ends the lock's life. It holds nothing to give back.
    pub fn destroy<G: Gpu>(&self, checks: Checks) {
        if checks == Checks::On && self.word::<G>() != 0 {
            abort!(
                G,
                "omp_destroy_lock or omp_destroy_nest_lock was given the lock at %p, which is set",
                self.0.as_ptr()
            );
        }
    }

    /// Waits for a simple lock.
    pub fn set<G: Gpu>(&self, checks: Checks) {
        if checks == Checks::On && self.own_count::<G>() != 0 {
            abort!(
                G,
                "omp_set_lock would wait for the lock at %p, which its task owns",
                self.0.as_ptr()
            );
        }
        self.take::<G>(Self::simple_owner::<G>(checks));
    }

    /// Takes a simple lock if it is free.
    pub fn test<G: Gpu>(&self, checks: Checks) -> bool {
        let is_taken = self.try_take::<G>(Self::simple_owner::<G>(checks)).is_ok();
        if !is_taken {
            G::pause();
        }
        is_taken
    }

    /// Releases a simple lock.
    pub fn unset<G: Gpu>(&self, checks: Checks) {
        self.check_owner::<G>(checks);
        self.release::<G>();
    }

    /// Sets a nestable lock again if the calling task owns it, and gives the new count.
    fn set_again<G: Gpu>(&self) -> Option<u32> {
        match self.own_count::<G>() {
            0 => None,
            MAX_COUNT => abort!(G, "a nestable lock is set more than %llu times", MAX_COUNT),
            count => {
                self.set_word::<G>(self.word::<G>() + 1);
                Some(count as u32 + 1)
            }
        }
    }

    /// Waits for a nestable lock.
    pub fn set_nested<G: Gpu>(&self) {
        if self.set_again::<G>().is_none() {
            self.take::<G>(task_word::<G>());
        }
    }

    /// Sets a nestable lock if that needs no waiting. Gives the new count, or zero.
    pub fn test_nested<G: Gpu>(&self) -> u32 {
        let first = || self.try_take::<G>(task_word::<G>()).is_ok().into();
        self.set_again::<G>().unwrap_or_else(first)
    }

    /// Undoes one setting of a nestable lock.
    pub fn unset_nested<G: Gpu>(&self, checks: Checks) {
        self.check_owner::<G>(checks);
        match self.word::<G>() {
            word if word & MAX_COUNT > 1 => self.set_word::<G>(word - 1),
            _ => self.release::<G>(),
        }
    }
}
