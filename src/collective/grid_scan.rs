//! Prefix folds over an array, in one launch. Operators need neither commute nor have an identity.
//!
//! Blocks take tiles from a counter, so a tile's predecessors are all running or done. The tiles'
//! totals are the leaves of a tree in which a node has 32 children, and the block with a node's last
//! tile publishes the node. What precedes a tile is then at most 31 nodes on each level. No block
//! waits for another's prefix, and the grouping does not depend on who comes first.

use core::hint;
use core::mem::MaybeUninit;

use super::fold::Group;
use super::full_warps::warp_prefixes;
use super::groups::{Block, Lanes};
use super::scan::block_prefixes;
use super::words::{Plain, map_shuffled, map_words};
use crate::gpu::{Access, Gpu, Scope, agreement};

/// The most threads that a block may have.
pub(crate) const MAX_THREADS: u32 = 256;
/// The fewest lanes that a warp has, and so the number of a node's children.
const FAN: usize = 32;
const MAX_WARPS: usize = MAX_THREADS as usize / FAN;

/// The room for one thread's elements. With an odd number of 16-byte parts, neighbouring threads
/// read theirs from different banks.
type Run = [u128; 5];
/// More elements than this would take more registers than they save instructions.
const MAX_RUN_LENGTH: usize = 20;

/// A block's shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Workspace {
    /// Where neighbouring lanes' elements turn into runs of neighbouring elements, and back.
    runs: [Run; MAX_THREADS as usize],
    warp_totals: [Run; MAX_WARPS],
    /// The fold of all that precedes each warp.
    warp_prefixes: [Run; MAX_WARPS],
    next_tile: usize,
}

/// How many elements of a tile a thread has.
const fn run_length<T>() -> usize {
    const {
        assert!(
            size_of::<T>() > 0 && size_of::<T>() <= size_of::<Run>() && align_of::<T>() <= 16,
            "a scan's element has from 1 to 80 bytes, and is aligned to at most 16"
        );
    }
    match size_of::<Run>() / size_of::<T>() {
        length @ ..MAX_RUN_LENGTH => length,
        _ => MAX_RUN_LENGTH,
    }
}

/// Each word of a node has 32 bits of its value and a mark, so it needs no fence.
const fn node_words<T>() -> usize {
    size_of::<T>().div_ceil(size_of::<u32>())
}
const PUBLISHED: u64 = 1 << 32;

/// The counter of tiles, and the tree for the smallest blocks.
pub(crate) const fn scratch_words<T>(length: usize) -> usize {
    let tiles = length / (FAN * run_length::<T>());
    1 + (tiles + tiles / (FAN - 1)) * node_words::<T>()
}

/// Whether an element's own value is part of its fold.
#[derive(Clone, Copy)]
pub(crate) enum Kind<T> {
    Inclusive,
    Exclusive { first: T },
}

/// A scan of `value(0)` to `value(length - 1)` into `output`.
pub(crate) struct Job<T, V, F> {
    pub kind: Kind<T>,
    pub value: V,
    pub op: F,
    pub output: *mut T,
    pub length: usize,
    pub scratch: *mut u64,
}

impl<T: Plain, V: Fn(usize) -> T, F: Fn(T, T) -> T> Job<T, V, F> {
    /// Scans tiles until none is left.
    ///
    /// # Safety
    /// All threads of `block` make this call together. It has whole warps, and at most
    /// [`MAX_THREADS`] threads. All blocks pass the same job, whose output and scratch nothing else
    /// uses. The scratch has [`scratch_words`] and starts as zeros. `workspace` is the block's own.
    #[inline(always)]
    pub unsafe fn run<G: Gpu>(&self, block: Block<G>, workspace: *mut Workspace) {
        let tile_length = block.size() as usize * run_length::<T>();
        let (full_tiles, rest) = (self.length / tile_length, self.length % tile_length);
        // SAFETY: all threads read the same tile, and so take the same branches. A barrier lies
        // between that read and the next write of the number.
        unsafe {
            // CONVERGENCE: the whole block. Lets an earlier scan finish with the workspace.
            block.sync();
            if block.rank() == 0 {
                (*workspace).next_tile = self.take_tile::<G>();
            }
            // CONVERGENCE: the whole block. Publishes the number.
            block.sync();
            let mut tile = (*workspace).next_tile;
            while tile < full_tiles {
                self.scan_full_tile(block, workspace, tile, full_tiles);
                tile = (*workspace).next_tile;
            }
            if tile == full_tiles && rest > 0 {
                self.scan_rest(block, full_tiles);
            }
        }
    }

    #[inline(always)]
    fn take_tile<G: Gpu>(&self) -> usize {
        // SAFETY: the scratch starts with the counter, which is only used here.
        unsafe { G::atomic_64(self.scratch, Access::Add(1), Scope::Device) as usize }
    }

    #[inline(always)]
    fn after(&self, before: Option<T>, value: T) -> T {
        match before {
            Some(before) => (self.op)(before, value),
            None => value,
        }
    }

    /// Scans a tile, and leaves the number of the block's next one in the workspace.
    ///
    /// # Safety
    /// As for [`Job::run`], and the block has taken `tile`, which is one of the `full_tiles`.
    #[inline(always)]
    unsafe fn scan_full_tile<G: Gpu>(
        &self,
        block: Block<G>,
        workspace: *mut Workspace,
        tile: usize,
        full_tiles: usize,
    ) {
        let (warp, count) = (block.warp(), run_length::<T>());
        let (rank, lane, width) = (
            block.rank() as usize,
            warp.lane as usize,
            G::warp_size() as usize,
        );
        let (own_warp, warps) = (rank / width, block.size() as usize / width);
        // Lanes are neighbours in the array, and then have `count` neighbouring elements each.
        let in_tile = (rank - lane) * count + lane;
        let first = tile * block.size() as usize * count + in_tile;
        // SAFETY: a warp has its own part of the runs, and its barriers part writes from reads. The
        // block's barriers do that for the rest. A `T` fits a `Run`, and the tile is in the array.
        unsafe {
            let runs = (&raw mut (*workspace).runs).cast::<T>();
            let totals = (&raw mut (*workspace).warp_totals).cast::<T>();
            let prefixes = (&raw mut (*workspace).warp_prefixes).cast::<T>();
            let mut values = [MaybeUninit::uninit(); MAX_RUN_LENGTH];
            let values = &mut values[..count];
            for (step, value) in values.iter_mut().enumerate() {
                // A loop that stayed, as one with a bounds check would, puts `values` on the stack.
                agreement::unroll::<0>();
                let index = first + step * width;
                hint::assert_unchecked(index < self.length);
                value.write((self.value)(index));
            }
            let (values, run) = (values.assume_init_mut(), runs.add(rank * count));
            for (step, &value) in values.iter().enumerate() {
                agreement::unroll::<0>();
                runs.add(in_tile + step * width).write(value);
            }
            // CONVERGENCE: the whole warp. Publishes its runs.
            G::sync_warp(warp.mask());
            let mut running = None;
            for (step, value) in values.iter_mut().enumerate() {
                agreement::unroll::<0>();
                *value = *running.insert(self.after(running, run.add(step).read()));
            }
            let in_warp = warp_prefixes::<G, T>(lane as u32, values[count - 1], &self.op);
            if lane == width - 1 {
                totals.add(own_warp).write(in_warp.inclusive);
            }
            // CONVERGENCE: the whole block. Publishes the warps' totals.
            block.sync();
            if own_warp == 0 {
                let each_total = (0..warps).map(|warp| totals.add(warp).read());
                let total = (lane == 0).then(|| each_total.reduce(&self.op)).flatten();
                let mut before = self.look_back(warp, tile, full_tiles, total);
                if lane == 0 {
                    for warp in 0..warps {
                        before.inspect(|&before| prefixes.add(warp).write(before));
                        if warp + 1 < warps {
                            before = Some(self.after(before, totals.add(warp).read()));
                        }
                    }
                    (*workspace).next_tile = self.take_tile::<G>();
                }
            }
            // CONVERGENCE: the whole block. Publishes the warps' prefixes and the next tile.
            block.sync();
            let is_first = matches!(self.kind, Kind::Inclusive) && tile == 0 && own_warp == 0;
            let before_warp = (!is_first).then(|| prefixes.add(own_warp).read());
            let before = in_warp.exclusive.map(|left| self.after(before_warp, left));
            let store_run = |before| {
                for step in 0..count {
                    agreement::unroll::<0>();
                    run.add(step).write(match (self.kind, before) {
                        (Kind::Exclusive { .. }, Some(before)) if step == 0 => before,
                        (Kind::Exclusive { .. }, _) => self.after(before, values[step - 1]),
                        (Kind::Inclusive, _) => self.after(before, values[step]),
                    });
                }
            };
            // One test for the whole run, where a plain call would make one for each element.
            match before.or(before_warp) {
                Some(before) => store_run(Some(before)),
                None if matches!(self.kind, Kind::Inclusive) => store_run(None),
                None => {}
            }
            // CONVERGENCE: the whole warp. Publishes its runs.
            G::sync_warp(warp.mask());
            for step in 0..count {
                let result = runs.add(in_tile + step * width).read();
                self.output.add(first + step * width).write(result);
            }
        }
    }

    /// Scans what follows the full tiles, an element for each thread at a time.
    ///
    /// # Safety
    /// As for [`Job::run`], and the block has taken the tile after the `full_tiles`.
    #[inline(always)]
    unsafe fn scan_rest<G: Gpu>(&self, block: Block<G>, full_tiles: usize) {
        let (rank, size) = (block.rank(), block.size());
        let join = |left: Option<T>, right: Option<T>| match right {
            Some(right) => Some(self.after(left, right)),
            None => left,
        };
        let from = |source, value| {
            // SAFETY: CONVERGENCE: the whole block, of which one thread fills the slot.
            unsafe { block.exchange((rank == source).then_some((0, value)), Some(0)) }.flatten()
        };
        // SAFETY: those are the lanes of the first warp.
        let look_back = || unsafe { self.look_back(block.warp(), full_tiles, full_tiles, None) };
        let mut carry = from(0, (rank < G::warp_size()).then(look_back).flatten());
        let mut start = full_tiles * size as usize * run_length::<T>();
        while start < self.length {
            let index = start + rank as usize;
            let value = (index < self.length).then(|| (self.value)(index));
            // SAFETY: CONVERGENCE: the loop's bounds are the same for the whole block.
            let prefixes = unsafe { block_prefixes(block, value, join) };
            let inclusive = join(carry, prefixes.inclusive);
            let result = match self.kind {
                Kind::Inclusive => inclusive,
                Kind::Exclusive { .. } => join(carry, prefixes.exclusive.flatten()),
            };
            if let Some(result) = result.filter(|_| index < self.length) {
                // SAFETY: the element exists, and is this thread's.
                unsafe { self.output.add(index).write(result) };
            }
            carry = from(size - 1, inclusive);
            start += size as usize;
        }
    }

    /// Publishes the nodes that end with `tile`, and gives lane 0 the fold of all that precedes it.
    /// Lane 0 brings the tile's `total`, unless the tile is not full.
    ///
    /// # Safety
    /// All lanes of `warp` make this call together, once for a tile that their block has taken.
    #[inline(always)]
    unsafe fn look_back<G: Gpu>(
        &self,
        warp: Lanes<G>,
        tile: usize,
        full_tiles: usize,
        mut total: Option<T>,
    ) -> Option<T> {
        // The node that holds the tile, and where its level starts and how many full nodes that has.
        let (mut node, mut level, mut nodes) = (tile, 0, full_tiles);
        let mut before = None;
        loop {
            if let Some(total) = total {
                // SAFETY: the tile is the last of this node, which is therefore full.
                unsafe { self.publish::<G>(level + node, total) };
            }
            if node == 0 {
                break;
            }
            let siblings = (node % FAN) as u32;
            total = total.filter(|_| siblings as usize == FAN - 1);
            // SAFETY: those nodes are full, and their tiles were taken before this one.
            let left = unsafe { self.fold_nodes(warp, level + node - siblings as usize, siblings) };
            if let Some(left) = left {
                total = total.map(|total| (self.op)(left, total));
                before = Some(before.map_or(left, |before| (self.op)(left, before)));
            }
            (node, level, nodes) = (node / FAN, level + nodes, nodes / FAN);
        }
        match self.kind {
            Kind::Exclusive { first } => Some(before.map_or(first, |rest| (self.op)(first, rest))),
            Kind::Inclusive => before,
        }
    }

    /// Gives lane 0 the fold of `count` nodes from `first` on, if there are any.
    ///
    /// # Safety
    /// All lanes of `warp` make this call together, and are at least `count`. The tree has the nodes.
    #[inline(always)]
    unsafe fn fold_nodes<G: Gpu>(&self, warp: Lanes<G>, first: usize, count: u32) -> Option<T> {
        let (mut value, mut distance) = (MaybeUninit::uninit(), 1);
        // SAFETY: the first `count` lanes have a value, and only theirs are used.
        unsafe {
            if warp.lane < count {
                value.write(self.wait_for::<G>(first + warp.lane as usize));
            }
            while distance < count {
                // CONVERGENCE: the whole warp, since lanes without a value shuffle too.
                let right = map_shuffled::<G, _>(value, |word| {
                    G::shuffle_down(warp.mask(), word, distance)
                });
                if warp.lane + distance < count {
                    value.write((self.op)(
                        value.assume_init(),
                        right.assume_init().assume_init(),
                    ));
                }
                distance *= 2;
            }
            (warp.lane == 0 && count > 0).then(|| value.assume_init())
        }
    }

    /// # Safety
    /// The tree has that node.
    #[inline(always)]
    unsafe fn access<G: Gpu>(&self, node: usize, word: usize, access: Access<u64>) -> u64 {
        // SAFETY: the word is in the scratch, and is only used atomically.
        unsafe {
            let address = self.scratch.add(1 + node * node_words::<T>() + word);
            G::atomic_64(address, access, Scope::Device)
        }
    }

    /// # Safety
    /// The tree has that node, and nobody else publishes it.
    #[inline(always)]
    unsafe fn publish<G: Gpu>(&self, node: usize, total: T) {
        map_words::<4, T>(MaybeUninit::new(total), |word, bits| {
            // SAFETY: the node exists, and each of its words is only accessed atomically.
            unsafe { self.access::<G>(node, word, Access::Store(bits | PUBLISHED)) }
        });
    }

    /// # Safety
    /// The tree has that node.
    #[inline(always)]
    unsafe fn wait_for<G: Gpu>(&self, node: usize) -> T {
        let value = map_words::<4, T>(MaybeUninit::uninit(), |word, _| {
            loop {
                // SAFETY: the node exists, and its writer stores each word atomically.
                match unsafe { self.access::<G>(node, word, Access::Load) } {
                    ..PUBLISHED => G::pause(),
                    bits => break bits,
                }
            }
        });
        // SAFETY: every word came from the one value that was published.
        unsafe { value.assume_init() }
    }
}
