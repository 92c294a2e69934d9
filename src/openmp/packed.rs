//! The variables of a reduction as the link step hands them over: packed into one record of words.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::team::Team;
use super::variables::shared_state;
use crate::collective::fold::{Group, Operand, Shift};
use crate::collective::grid::Recorded;
use crate::gpu::{Gpu, freeze};

/// How much of a record goes from warp to warp at a time.
type Piece = [u64; 4];

shared_state! {
    static PIECES: PerWarp<Piece>;
}

/// Combines the second record into the first.
pub type Combine = unsafe extern "C" fn(*mut u8, *mut u8);

/// A thread's record.
#[derive(Clone, Copy)]
pub struct Packed<G> {
    /// The record, aligned to eight bytes.
    pub own: *mut u8,
    /// Room for another.
    pub spare: *mut u8,
    /// How many words of eight bytes it starts with.
    pub wide_words: u32,
    /// How many of four follow.
    pub narrow_words: u32,
    /// The reduction's operators.
    pub combine: Combine,
    /// The first of the league's records, if it has any.
    pub records: *mut u8,
    /// The GPU.
    pub gpu: PhantomData<G>,
}

impl<G: Gpu> Packed<G> {
    #[inline(always)]
    fn bytes(self) -> usize {
        self.wide_words as usize * size_of::<u64>() + self.narrow_words as usize * size_of::<u32>()
    }

    #[inline(always)]
    fn record(self, number: u32) -> *mut u8 {
        let spacing = self.bytes().next_multiple_of(size_of::<u64>());
        self.records.wrapping_add(number as usize * spacing)
    }

    /// Has lane 0 of each warp put `bytes` from `own` in the warp's slot, and then lets `read` see all.
    ///
    /// # Safety
    /// All members of `team` make this call together, and a slot has room for the bytes.
    #[inline(always)]
    unsafe fn through_slots(team: Team<G>, own: *const u8, bytes: usize, read: impl FnOnce()) {
        let (rank, width) = (team.rank(), G::warp_size());
        // SAFETY: each slot has one writer before the first barrier, and is only read after it.
        unsafe {
            if rank.is_multiple_of(width) {
                Self::copy(own, PIECES.of::<G>(rank / width).cast(), bytes);
            }
            // CONVERGENCE: all members. Publishes the slots within the team.
            team.sync();
            read();
            // CONVERGENCE: all members. Keeps the next writer out of a slot that is still being read.
            team.sync();
        }
    }

    /// # Safety
    /// `from` and `to` are apart, aligned to eight, and have that many `bytes`.
    #[inline(always)]
    unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
        // SAFETY: records and slots are aligned to eight, and apart. Saying so lets whole words be copied.
        unsafe {
            core::hint::assert_unchecked(
                from.cast::<u64>().is_aligned() && to.cast::<u64>().is_aligned(),
            );
            let (from, to) = (from.cast::<u32>(), to.cast::<u32>());
            to.copy_from_nonoverlapping(from, bytes / size_of::<u32>());
        }
    }
}

impl<G: Gpu> Operand<Team<G>> for Packed<G> {
    #[inline(always)]
    unsafe fn combine_shifted(&mut self, shift: Shift, is_wanted: bool) {
        let (wide, narrow) = (self.wide_words as usize, self.narrow_words as usize);
        // SAFETY: both records have those words, and the lanes of the shift loop over them together.
        // Freezing gives padding a value.
        unsafe {
            for index in 0..wide {
                let word = freeze(self.own.cast::<MaybeUninit<u64>>().add(index).read());
                self.spare
                    .cast::<u64>()
                    .add(index)
                    .write(shift.wide_word::<G>(word));
            }
            for index in 2 * wide..2 * wide + narrow {
                let mut word = MaybeUninit::<u64>::zeroed();
                word.as_mut_ptr()
                    .cast::<u32>()
                    .copy_from(self.own.cast::<u32>().add(index), 1);
                let word = freeze(word) as u32;
                self.spare
                    .cast::<u32>()
                    .add(index)
                    .write(shift.word::<G>(word));
            }
            if is_wanted {
                (self.combine)(self.own, self.spare);
            }
        }
    }

    #[inline(always)]
    unsafe fn gather(&mut self, team: Team<G>, warps: u32) {
        for piece in 0..self.bytes().div_ceil(size_of::<Piece>()) {
            let start = piece * size_of::<Piece>();
            let bytes = size_of::<Piece>().min(self.bytes() - start);
            // SAFETY: all members are here, the record has those bytes, and so has each warp's slot.
            unsafe {
                let own = self.own.add(start);
                Self::through_slots(team, own, bytes, || {
                    if team.rank() < warps {
                        Self::copy(PIECES.of::<G>(team.rank()).cast(), own, bytes);
                    }
                });
            }
        }
    }

    /// A block has few warps, so one thread combines their records sooner than a warp reduces them.
    #[inline(always)]
    unsafe fn fold_warps(&mut self, team: Team<G>, warps: u32) -> bool {
        let fits = self.bytes() <= size_of::<Piece>();
        // SAFETY: all members are here, and the slots of those warps hold whole records.
        unsafe {
            let combine = || {
                if team.rank() == 0 {
                    for warp in 1..warps {
                        G::keep_rolled();
                        Self::copy(PIECES.of::<G>(warp).cast(), self.spare, self.bytes());
                        (self.combine)(self.own, self.spare);
                    }
                }
            };
            fits.then(|| Self::through_slots(team, self.own, self.bytes(), combine))
                .is_some()
        }
    }
}

impl<G: Gpu> Recorded<Team<G>> for Packed<G> {
    #[inline(always)]
    unsafe fn store(&mut self, record: u32) {
        // SAFETY: the caller has the use of that record.
        unsafe { Self::copy(self.own, self.record(record), self.bytes()) }
    }

    #[inline(always)]
    unsafe fn combine_into(&mut self, record: u32) {
        // SAFETY: the caller has the use of that record, which is set.
        unsafe {
            Self::copy(self.record(record), self.spare, self.bytes());
            (self.combine)(self.spare, self.own);
            Self::copy(self.spare, self.record(record), self.bytes());
        }
    }

    #[inline(always)]
    unsafe fn load(&mut self, record: u32) {
        // SAFETY: that record is set, and nobody writes it.
        unsafe { Self::copy(self.record(record), self.own, self.bytes()) }
    }

    #[inline(always)]
    unsafe fn combine_from(&mut self, record: u32) {
        // SAFETY: that record is set, and nobody writes it.
        unsafe {
            Self::copy(self.record(record), self.spare, self.bytes());
            (self.combine)(self.own, self.spare);
        }
    }
}
