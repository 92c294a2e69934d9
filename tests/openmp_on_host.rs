//! The OpenMP layer's modes, barriers and reductions on the host back end, with 64 lanes and no
//! barrier for part of a block, as on AMD GPUs, and with 32 lanes for comparison.
//!
//! These tests play the compiler's part: they make the calls that a kernel of each mode makes.
#![cfg(feature = "openmp")]

use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use devicertl::collective::fold::{Group, Operand, Shift};
use devicertl::collective::grid::Recorded;
use devicertl::gpu::host::{Host, Launch};
use devicertl::openmp::kernel::{self, Role};
use devicertl::openmp::loops::Iterations;
use devicertl::openmp::parallel::{self, Region};
use devicertl::openmp::plain::combined;
use devicertl::openmp::team::{self, Team};
use devicertl::openmp::thread_state::{Mode, ThreadState};
use devicertl::openmp::{plain, reduction};

const MODES: [Mode; 3] = [Mode::Generic, Mode::GenericSpmd, Mode::Spmd];
const CAPTURE: u64 = 0x1234_5678_9abc;

/// A kernel with one parallel construct.
#[derive(Clone, Copy, Debug)]
struct Kernel {
    mode: Mode,
    lanes: u32,
    teams: u32,
    block: u32,
    /// The `num_threads` clause.
    threads: Option<u32>,
}

impl Kernel {
    /// Each mode with both warp sizes: teams of one, within a warp, of whole warps, with a partial
    /// last warp, and of the whole block.
    fn all() -> impl Iterator<Item = Self> {
        let shapes = [
            (1, None),
            (40, None),
            (65, None),
            (130, Some(1)),
            (130, Some(50)),
            (200, Some(128)),
            (200, Some(71)),
            (200, None),
        ];
        let variants = MODES.into_iter().flat_map(|mode| [(mode, 64), (mode, 32)]);
        variants.flat_map(move |(mode, lanes)| {
            shapes.map(|(block, threads)| Self {
                mode,
                lanes,
                teams: 1,
                block,
                threads,
            })
        })
    }

    /// How many threads OpenMP gives the region.
    fn team_size(self) -> u32 {
        let available = match self.mode {
            Mode::Generic => self.block.saturating_sub(self.lanes).max(1),
            _ => self.block,
        };
        self.threads
            .map_or(available, |wanted| wanted.min(available))
    }

    /// Runs `serial_code`, which is given a function that opens the region.
    fn run(
        self,
        league: Option<u32>,
        region: impl Fn(Team<Host>) + Sync,
        serial_code: impl Fn(&dyn Fn()) + Sync,
    ) {
        let enter = |capture| {
            assert_eq!(capture, CAPTURE, "{self:?}");
            let state = ThreadState::current::<Host>();
            assert_eq!(state.level(), 1, "{self:?}");
            region(Team::innermost(state));
        };
        let fork = || {
            let arguments = &mut [CAPTURE];
            let region = Region {
                threads: self.threads,
                work: Some(NonNull::dangling()),
                arguments,
            };
            // SAFETY: all threads that run serial code make this call.
            unsafe {
                plain::fork::<Host>(ThreadState::current::<Host>(), region, |_, arguments| {
                    enter(arguments[0])
                })
            }
        };
        let started_teams = &*Box::leak(Box::default());
        // SAFETY: these are a kernel's calls in their order.
        Launch::new(self.teams, self.block)
            .lanes(self.lanes)
            .run(|| unsafe {
                let launch = || reduction::Launch {
                    environment: std::ptr::null_mut(),
                    started_teams,
                    records: league.unwrap(),
                };
                match kernel::start::<Host>(self.mode, league.is_some(), launch) {
                    Role::User => {
                        serial_code(&fork);
                        assert_eq!(ThreadState::current::<Host>().level(), 0, "{self:?}");
                        kernel::end::<Host>();
                    }
                    Role::Worker => {
                        kernel::serve::<Host>(|_| enter(*parallel::shared_arguments::<Host>()))
                    }
                    Role::Spare => {}
                }
            });
    }
}

#[test]
fn each_member_runs_each_region_once_before_the_join() {
    for kernel in Kernel::all() {
        let regions = if kernel.mode == Mode::Spmd { 1 } else { 3 };
        let ranks = Mutex::new(Vec::new());
        let region = |team: Team<Host>| {
            assert_eq!(team.size(), kernel.team_size(), "{kernel:?}");
            ranks.lock().unwrap().push(team.rank());
        };
        kernel.run(None, region, |fork| {
            for done in 1..=regions {
                fork();
                // The next region's fork waits for this thread, so the count is exact.
                let count = ranks.lock().unwrap().len() as u32;
                assert_eq!(count, done * kernel.team_size(), "{kernel:?}");
            }
        });
        for region in ranks
            .into_inner()
            .unwrap()
            .chunks_mut(kernel.team_size() as usize)
        {
            region.sort_unstable();
            assert!(
                region.iter().copied().eq(0..kernel.team_size()),
                "{kernel:?}"
            );
        }
    }
}

#[test]
fn no_member_passes_a_barrier_before_all_have_reached_it() {
    for kernel in Kernel::all() {
        let arrivals = [const { AtomicU32::new(0) }; 4];
        let region = |team: Team<Host>| {
            for arrived in &arrivals {
                arrived.fetch_add(1, Relaxed);
                // SAFETY: all members are here.
                unsafe { team.barrier() };
                assert_eq!(arrived.load(Relaxed), kernel.team_size(), "{kernel:?}");
            }
        };
        kernel.run(None, region, |fork| fork());
    }
}

/// The map x ↦ scale·x + shift. Composing such maps does not commute.
type Affine = [u32; 2];
const IDENTITY: Affine = [1, 0];

fn affine(index: u32) -> Affine {
    [2 * index + 3, index.wrapping_mul(0x9e37_79b9) ^ 5]
}

fn compose([scale, shift]: Affine, then: Affine) -> Affine {
    [
        then[0].wrapping_mul(scale),
        then[0].wrapping_mul(shift).wrapping_add(then[1]),
    ]
}

/// What the compiler's callbacks do for a list of two words.
struct List<'a> {
    value: Affine,
    records: &'a [Mutex<Affine>],
}

impl Operand<Team<Host>> for List<'_> {
    unsafe fn combine_shifted(&mut self, shift: Shift, is_wanted: bool) {
        // SAFETY: the caller's promise.
        let right = self.value.map(|word| unsafe { shift.word::<Host>(word) });
        if is_wanted {
            self.value = compose(self.value, right);
        }
    }

    unsafe fn gather(&mut self, team: Team<Host>, warps: u32) {
        // SAFETY: the caller's promise.
        let gather =
            |word: u32| unsafe { reduction::gather_word::<Host>(team, warps, word.into()) };
        self.value = self.value.map(|word| gather(word) as u32);
    }
}

impl Recorded<Team<Host>> for List<'_> {
    unsafe fn store(&mut self, record: u32) {
        *self.records[record as usize].lock().unwrap() = self.value;
    }

    unsafe fn combine_into(&mut self, record: u32) {
        let mut record = self.records[record as usize].lock().unwrap();
        *record = compose(*record, self.value);
    }

    unsafe fn load(&mut self, record: u32) {
        self.value = *self.records[record as usize].lock().unwrap();
    }

    unsafe fn combine_from(&mut self, record: u32) {
        self.value = compose(self.value, *self.records[record as usize].lock().unwrap());
    }
}

#[test]
fn a_parallel_reduction_gives_thread_zero_the_sequential_fold() {
    for kernel in Kernel::all() {
        let results = Mutex::new(Vec::new());
        let region = |team: Team<Host>| {
            let mut list = List {
                value: affine(team.rank()),
                records: &[],
            };
            // SAFETY: all members are here.
            if unsafe { reduction::over_team::<Host>(&mut list) } {
                results.lock().unwrap().push((team.rank(), list.value));
            }
        };
        kernel.run(None, region, |fork| fork());
        let expected = (0..kernel.team_size()).map(affine).fold(IDENTITY, compose);
        assert_eq!(results.into_inner().unwrap(), [(0, expected)], "{kernel:?}");
    }
}

#[test]
fn a_teams_reduction_gives_one_thread_the_total_with_any_number_of_records() {
    let shapes = [
        (1, 1, 4),
        (7, 70, 1),
        (7, 70, 3),
        (70, 2, 1024),
        (5, 130, 5),
    ];
    for (mode, (teams, block, count)) in [Mode::Generic, Mode::Spmd, Mode::GenericSpmd]
        .into_iter()
        .flat_map(|mode| shapes.map(|shape| (mode, shape)))
    {
        let kernel = Kernel {
            mode,
            lanes: 64,
            teams,
            block,
            threads: None,
        };
        // Guarded threads stand for one, whose effects are left to thread 0.
        let holders = if mode == Mode::Spmd { block } else { 1 };
        // Teams that share a record need an operator that commutes, and translations do.
        let value = |index| {
            if teams > count {
                [1, affine(index)[1]]
            } else {
                affine(index)
            }
        };
        let records: Vec<_> = (0..count).map(|_| Mutex::new([0xdead; 2])).collect();
        let (results, finished) = (Mutex::new(Vec::new()), Default::default());
        let told = AtomicU32::new(0);
        kernel.run(
            Some(count),
            |_| {},
            |_| {
                let state = ThreadState::current::<Host>();
                let holder = devicertl::thread::thread_idx_x() % holders;
                let mut list = List {
                    value: value(team::team_number::<Host>(state) * holders + holder),
                    records: &records,
                };
                // SAFETY: all threads that run serial code make this call, once.
                if unsafe { reduction::over_league::<Host>(&mut list, &finished, count) } {
                    told.fetch_add(1, Relaxed);
                    if mode != Mode::GenericSpmd || devicertl::thread::thread_idx_x() == 0 {
                        results.lock().unwrap().push(list.value);
                    }
                }
            },
        );
        let expected = (0..teams * holders).map(value).fold(IDENTITY, compose);
        assert_eq!(results.into_inner().unwrap(), [expected], "{kernel:?}");
        let to_be_told = if mode == Mode::GenericSpmd { block } else { 1 };
        assert_eq!(told.into_inner(), to_be_told, "{kernel:?}");
    }
}

/// Runs `distribute parallel for` over the indices up to `last` of a signed type, as clang's code does.
/// Gives the team and thread of each iteration, in order. An index that overflows is a panic.
fn run_combined_loop(
    (teams, block): (u32, u32),
    (first, last): (u32, u32),
    team_chunk: u32,
    thread_chunk: Option<u32>,
) -> Vec<(u32, u32)> {
    let iterations = |first: u32, last: u32| Iterations {
        first,
        span: last - first,
        headroom: i32::MAX as u32 - last,
    };
    let index = |base: u32, offset: u32| i32::try_from(base + offset).unwrap() as u32;
    let owners = Mutex::new(Vec::new());
    let region = |state: ThreadState, bounds: &[u64]| {
        let (lower, upper) = (bounds[0] as u32, bounds[1] as u32);
        let share =
            combined::among_threads::<Host, _>(state, iterations(lower, upper), thread_chunk);
        let owner = (
            team::team_number::<Host>(state),
            Team::<Host>::innermost(state).rank(),
        );
        let (mut start, extra) = (
            index(lower, share.chunk.start),
            share.chunk.end.wrapping_sub(share.chunk.start),
        );
        while start <= upper {
            let chunk = start..=start.wrapping_add(extra).min(upper);
            owners
                .lock()
                .unwrap()
                .extend(chunk.map(|index| (index, owner)));
            start = thread_chunk.map_or(upper + 1, |_| index(start, share.stride));
        }
    };
    // SAFETY: these are a kernel's calls in their order.
    Launch::new(teams, block).run(|| unsafe {
        kernel::start::<Host>(Mode::Spmd, false, || unreachable!());
        let (state, chunk) = (ThreadState::current::<Host>(), Some(team_chunk));
        let share = combined::among_teams::<Host, _>(state, iterations(first, last), chunk);
        combined::begin::<Host, _>(state, chunk, &mut 0);
        let start = index(first, share.chunk.start);
        if start <= last {
            assert_eq!(index(start, share.stride), last + 1);
            let (threads, work) = (None, None);
            let arguments = &mut [start.into(), index(first, share.chunk.end).into()];
            plain::fork::<Host>(
                state,
                Region {
                    threads,
                    work,
                    arguments,
                },
                region,
            );
        }
    });
    let mut owners = owners.into_inner().unwrap();
    owners.sort_unstable();
    assert!(owners.iter().map(|it| it.0).eq(first..=last));
    owners.into_iter().map(|it| it.1).collect()
}

#[test]
fn a_combined_loop_keeps_its_mapping_up_to_the_limit_of_its_index() {
    const TOP: u32 = i32::MAX as u32 - 1;
    let (teams, block) = (3, 4);
    for bounds in [(0, 0), (0, 5), (0, 49), (TOP - 49, TOP), (TOP - 2, TOP)] {
        let is_at_limit = bounds.1 == TOP;
        for team_chunk in [3, 4, 9]
            .into_iter()
            .filter(|&it| it <= block || !is_at_limit)
        {
            for thread_chunk in [Some(1), Some(2), None] {
                let owners = run_combined_loop((teams, block), bounds, team_chunk, thread_chunk);
                for (offset, (team, thread)) in (0..).zip(owners) {
                    let case = (bounds, team_chunk, thread_chunk, offset);
                    assert_eq!(team, offset / team_chunk % teams, "{case:?}");
                    let expected = thread_chunk.map(|it| offset % team_chunk / it % block);
                    assert_eq!(thread, expected.unwrap_or(thread), "{case:?}");
                }
            }
        }
    }
}
