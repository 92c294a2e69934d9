// Collectives without `unsafe`. The first kernels keep their threads together, and the others may not.
use devicertl::atomic::{Atomic, Ordering::*, Scope};
use devicertl::tile::Tile;
use devicertl::*;

panic_handler!();

fn sum(team: Team, value: u32) -> u32 {
    team.all_reduce(value, |a, b| a + b)
}

kernel! { pub fn after_loops_and_panics(x: &[u32], starts: &[usize], out: Out<u32>) {
    let team = Team::current();
    for row in work::team_share(0..starts.len() - 1) {
        for tile in (starts[row]..starts[row + 1]).step_by(team.size() as usize) {
            let mut mine = 0;
            for i in work::team_stride(tile..starts[row + 1]) {
                assert!(x[i] > 0);
                if x[i] == 7 { break }
                mine += x[i];
            }
            if sum(team, mine) == 0 { return }
            thread::sync_threads();
        }
    }
    out.for_each(|(_, out)| *out = 1);
} }

kernel! { pub fn steered_by_collectives(counter: &Atomic<u32>, x: &[f32]) {
    let team = Team::current();
    loop {
        let mine = if team.rank() == 0 { counter.fetch_add(1, Relaxed, Scope::Device) } else { 0 };
        let Some(&first) = x.get(team.broadcast(mine, 0) as usize) else { break };
        while team.any(team.warp().inclusive_scan(first, |a, b| a + b) > 9.0) {}
        let pair = team.all_reduce((first, mine), |a, b| (a.0 + b.0, a.1 ^ b.1));
        if pair.0 > 0.0 { team.exclusive_scan(pair, |a, _| a); }
    }
} }

kernel! { pub fn steered_by_equal_locals(rounds: [u32; 8], at: usize, angle: f64) {
    let mut doubled = rounds;
    doubled[at] *= 2;
    for _ in 0..doubled[at / 2] + math::Float::sin(angle) as u32 {
        Team::current().sync();
    }
} }

kernel! { pub fn with_a_promised_warp(total: Total<u32>) {
    let mut count = 0;
    if thread::thread_idx_x() < 32 {
        count = unsafe { Warp::new() }.all_reduce(1, |a, b| a + b);
    }
    total.reduce(count, u32::max);
} }

/// A lock as a library would offer it, with no `unsafe` for its users.
pub struct Mutex(core::sync::atomic::AtomicBool, core::cell::UnsafeCell<[u32; 64]>);
unsafe impl Sync for Mutex {}
static TURNS: Mutex = Mutex(core::sync::atomic::AtomicBool::new(false), core::cell::UnsafeCell::new([0; 64]));

impl Mutex {
    fn with<R>(&self, work: impl FnOnce(&mut [u32; 64]) -> R) -> R {
        while self.0.swap(true, Acquire) {}
        let result = work(unsafe { &mut *self.1.get() });
        self.0.store(false, Release);
        result
    }
}

shared! { static ROUNDS: u32; }
constant! { static LIMIT: u32 = 3; }
static TABLE: [u32; 4] = [3, 1, 4, 1];

kernel! { pub fn steered_by_shared_memory(counter: &Atomic<u32>, total: Total<u32>) {
    if thread::first() { unsafe { ROUNDS.write(counter.fetch_add(1, Relaxed, Scope::Device)) } }
    Team::current().sync();
    for _ in 0..unsafe { ROUNDS.read() } { Team::current().sync() }
    total.reduce(1, u32::max);
} }

kernel! { pub fn steered_beside_a_lock(starts: &[u32], at: usize, given: [u32; 4]) {
    let turn = TURNS.with(|turns| { turns[0] += 1; turns[0] });
    for _ in 0..starts[at] + TABLE[at] + given[at] + *LIMIT + sum(Team::current(), turn) { Team::current().sync() }
} }

kernel! { pub unsafe fn in_the_last_block(tickets: &Atomic<u32>, parts: &[Slot<u32>]) {
    let (team, blocks) = (Team::current(), thread::grid_dim_x());
    if team.rank() == 0 {
        unsafe { parts[thread::block_idx_x() as usize].write(1) };
        atomic::fence(Release, Scope::Device);
        unsafe { ROUNDS.write(tickets.fetch_add(1, Relaxed, Scope::Device)) }
    }
    team.sync();
    if unsafe { ROUNDS.read() } + 1 == blocks {
        atomic::fence(Acquire, Scope::Device);
        sum(team, work::team_stride(0..parts.len()).map(|i| unsafe { parts[i].read() }).sum());
    }
} }

kernel! { pub unsafe fn from_a_queue(next: &Atomic<u32>, sizes: &[Slot<u32>], done: &Atomic<u32>) {
    let team = Team::current();
    loop {
        if team.rank() == 0 { unsafe { ROUNDS.write(next.fetch_add(1, Acquire, Scope::Device)) } }
        thread::sync_threads();
        let Some(size) = sizes.get(unsafe { ROUNDS.read() } as usize) else { break };
        for _ in 0..unsafe { size.read() } { sum(team, 1); }
        done.fetch_add(1, Release, Scope::Device);
        team.sync();
    }
} }

kernel! { pub unsafe fn after_a_signal(ready: &Atomic<u32>, rounds: &Slot<u32>) {
    while ready.load(Acquire, Scope::Device) == 0 {}
    for _ in 0..unsafe { rounds.read() } { Team::current().sync() }
} }

kernel! { pub fn for_each_warp(x: &[u32], rows: WarpRows<u32>) {
    let warp = Team::current().warp();
    for (row, out) in rows {
        for _ in 0..warp.max(x[row] + warp.lane()) { warp.sync() }
        out.for_each(|(_, out)| *out = 1);
    }
    for i in work::warp_stride(0..x.len()) { warp.all_reduce(x[i], u32::max); }
} }

kernel! { #[block(128)] pub fn by_the_warps_number(x: &[u32]) {
    let (warp, row) = (Team::current().warp(), thread::index_1d() / 32);
    if row >= x.len() { return }
    while warp.any(x[row] > warp.lane()) && warp.broadcast(x[warp.lane() as usize], 3) > 0 { warp.sync() }
} }

kernel! { #[block(32, 4)] pub fn by_the_blocks_row() {
    if thread::thread_idx_y() == 1 { Team::current().warp().sync() }
} }

kernel! { pub unsafe fn promised(length: usize) {
    if thread::index() < length { unsafe { Team::new() }.sync() }
} }

kernel! { pub fn early_return(length: usize) {
    if thread::index() >= length { return } // REFUSED: in `early_return`, the threads of a block may part at LINE
    sum(Team::current(), 1);
} }

kernel! { pub fn in_both_arms(out: Out<u32>) {
    let value = match thread::thread_idx_x() < 32 {
        true => Team::current().broadcast(1, 0), // REFUSED: LINE: in `in_both_arms`
        false => Team::current().broadcast(2.0f32, 0) as u32, // REFUSED: LINE: in `in_both_arms`
    };
    out.for_each(|(_, out)| *out = value);
} }

kernel! { pub fn alike_in_both_arms() {
    let team = Team::current();
    if team.rank() < 5 {
        team.sync() // REFUSED: LINE: in `alike_in_both_arms`
    } else {
        team.sync() // REFUSED: LINE: in `alike_in_both_arms`
    }
} }

kernel! { pub fn for_each_element(out: Out<u32>) {
    for (_, out) in out {
        *out = Team::current().warp().all_reduce(1, u32::max); // REFUSED: LINE: in `for_each_element`
    }
} }

kernel! { pub fn counted_apart(x: &[u32]) {
    let rounds = work::team_stride(0..x.len()).take_while(|&i| x[i] > 0).count();
    for _ in 0..rounds {
        Team::current().sync(); // REFUSED: LINE: in `counted_apart`
    }
} }

kernel! { pub fn steered_by_an_atomic(flag: &Atomic<u32>) {
    if flag.load(Relaxed, Scope::Device) > 0 {
        Team::current().sync(); // REFUSED: LINE: in `steered_by_an_atomic`
    }
} }

kernel! { pub fn through_the_stack(at: usize) {
    let mut flags = [false; 64];
    flags[thread::index() % 64] = true;
    if flags[at] {
        Team::current().sync(); // REFUSED: LINE: in `through_the_stack`
    }
} }

kernel! { pub fn written_by_some(mut flags: [bool; 64], at: usize) {
    if thread::first() { flags[at / 2] = true }
    if flags[at] {
        Team::current().sync(); // REFUSED: LINE: in `written_by_some`
    }
} }

#[inline(never)]
fn mark(flags: &mut [bool]) {
    flags.fill(thread::first());
}

kernel! { pub fn written_by_a_callee(mut flags: [bool; 64], at: usize) {
    mark(&mut flags[..at]);
    if flags[at / 2] {
        Team::current().sync(); // REFUSED: LINE: in `written_by_a_callee`
    }
} }

kernel! { pub fn stray_barrier(total: Total<u32>) {
    if thread::thread_idx_x() < 16 {
        thread::sync_threads(); // REFUSED: LINE: in `stray_barrier`
    }
    total.reduce(1, u32::max);
} }

kernel! { pub fn own_source() {
    let team = Team::current();
    team.broadcast(1, team.rank()); // REFUSED: LINE: in `own_source`, the threads of a block may name different sources
} }

kernel! { pub fn some_blocks(total: Total<u32>) {
    if thread::block_idx_x() > 0 { // REFUSED: in `some_blocks`, the threads of the launch may part at LINE
        total.reduce(1, u32::max);
    }
} }

kernel! { pub fn by_pointer() {
    core::hint::black_box(Team::sync as fn(Team))(Team::current()); // REFUSED: in `by_pointer`, a collective is behind recursion or a function pointer
} }

kernel! { pub fn steered_under_a_lock() {
    if TURNS.with(|turns| { turns[0] += 1; turns[0] }) % 2 == 0 {
        Team::current().sync(); // REFUSED: LINE: in `steered_under_a_lock`
    }
} }

kernel! { pub fn copied_under_a_lock(at: usize) {
    if TURNS.with(|turns| { turns[at / 2] += 1; *turns })[at] % 2 == 0 {
        Team::current().sync(); // REFUSED: LINE: in `copied_under_a_lock`
    }
} }

#[inline(never)]
fn peek(turns: &[u32; 64], at: usize) -> u32 {
    turns[at % 64]
}

kernel! { pub fn read_by_a_callee(at: usize) {
    if TURNS.with(|turns| { turns[0] += 1; peek(turns, at) }) % 2 == 0 {
        Team::current().sync(); // REFUSED: LINE: in `read_by_a_callee`
    }
} }

kernel! { pub unsafe fn behind_a_fence(lock: &Atomic<u32>, turn: &Slot<u32>) {
    while lock.swap(1, Acquire, Scope::Device) != 0 {}
    let mine = unsafe { turn.write(turn.read() + 1); turn.read() };
    lock.store(0, Release, Scope::Device);
    if mine % 2 == 0 { Team::current().sync() } // REFUSED: LINE: in `behind_a_fence`
} }

#[inline(never)]
fn fence_apart() {
    atomic::fence(AcqRel, Scope::Device);
}

kernel! { pub unsafe fn between_a_callees_fences(lock: &Atomic<u32>, turn: &Slot<u32>, skips: bool) {
    while lock.swap(1, Relaxed, Scope::Device) != 0 {}
    fence_apart();
    if !skips { Team::current().sync() }
    let mine = unsafe { turn.read() };
    unsafe { turn.write(mine + 1) };
    fence_apart();
    lock.store(0, Relaxed, Scope::Device);
    if mine % 2 == 0 { Team::current().sync() } // REFUSED: LINE: in `between_a_callees_fences`
} }

kernel! { pub unsafe fn locked_by_each_block(lock: &Atomic<u32>, turn: &Slot<u32>, total: Total<u32>) {
    let team = Team::current();
    while team.rank() == 0 && lock.swap(1, Acquire, Scope::Device) != 0 {}
    team.sync();
    let ours = unsafe { turn.read() };
    team.sync();
    if team.rank() == 0 { unsafe { turn.write(ours + 1) }; lock.store(0, Release, Scope::Device) }
    if ours % 2 == 0 { total.reduce(1, u32::max); } // REFUSED: in `locked_by_each_block`, the threads of the launch may part at LINE
} }

kernel! { pub fn block_in_a_warps_row(rows: WarpRows<u32>) {
    for _ in rows { Team::current().sync() } // REFUSED: LINE: in `block_in_a_warps_row`, the threads of a block
} }

kernel! { #[block(128)] pub fn by_half_warps() {
    if thread::thread_idx_x() / 16 == 1 { Team::current().warp().sync() } // REFUSED: LINE: in `by_half_warps`, the threads of a warp
} }

kernel! { #[block(128)] pub fn by_a_shifted_number(shift: usize) {
    if (thread::index_1d() + shift) / 32 == 1 { Team::current().warp().sync() } // REFUSED: LINE: in `by_a_shifted_number`
} }

kernel! { #[block(48, 2)] pub fn by_a_short_row() {
    if thread::thread_idx_y() == 1 { Team::current().warp().sync() } // REFUSED: LINE: in `by_a_short_row`
} }

kernel! { #[block(64)] pub fn by_each_lanes_source(x: &[u32]) {
    let warp = Team::current().warp();
    if warp.broadcast(x[warp.lane() as usize], warp.lane() ^ 1) > 0 { warp.sync() } // REFUSED: LINE: in `by_each_lanes_source`
} }

kernel! { #[block(64)] pub fn different_tiles() {
    let team = Team::current();
    let (mut one, mut other) = (Tile::<[u32; 64]>::new(team), Tile::<[u32; 64]>::new(team));
    if team.rank() < 5 { core::mem::swap(&mut one, &mut other) }
    one.fill(|_| 1); // REFUSED: LINE: in `different_tiles`, the threads of a block may name different
} }

kernel! { #[block(64)] pub fn different_fills() {
    let (team, tile) = (Team::current(), Tile::<[[u32; 8]; 8]>::new(Team::current()));
    match team.rank() < 5 {
        true => tile.fill_by_rows(|_, _| 1), // REFUSED: LINE: in `different_fills`
        false => tile.fill_by_columns(|_, _| 2), // REFUSED: LINE: in `different_fills`
    };
} }

kernel! { #[block(64)] pub fn different_output_tiles(mut out: Tiles<u32, 8, 8>) {
    if thread::first() { out.next(); }
    let tile = out.next().unwrap();
    tile.for_each(Team::current(), |_, _, element| *element = 1); // REFUSED: LINE: in `different_output_tiles`
} }
