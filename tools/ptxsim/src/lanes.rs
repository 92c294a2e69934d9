//! Sets of lanes, and values that have one copy for each lane of a warp.

pub const WARP_SIZE: usize = 32;

/// A set of lanes, lane 0 in the lowest bit.
pub type Mask = u32;
pub const ALL: Mask = Mask::MAX;

/// One register, or one word of local memory, across a warp.
pub type Row = [u64; WARP_SIZE];

/// The lowest lane of a mask that is not empty.
#[inline]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

#[inline]
pub fn contains(mask: Mask, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

#[inline]
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lanes of `mask` in the order of `lane ^ key`, so that key 0 ascends and key 31 descends.
#[inline]
pub fn permuted(mut mask: Mask, key: usize) -> impl Iterator<Item = usize> {
    const LOWER: [Mask; 5] = [0x5555_5555, 0x3333_3333, 0x0f0f_0f0f, 0x00ff_00ff, 0xffff];
    for (level, lower) in LOWER.into_iter().enumerate() {
        if key >> level & 1 != 0 {
            mask = (mask & lower) << (1 << level) | (mask & !lower) >> (1 << level);
        }
    }
    each(mask).map(move |position| (position ^ key) % WARP_SIZE)
}

/// Like [`each`], with a counted loop for a full warp that the compiler can vectorize.
#[inline(always)]
pub fn for_each(mask: Mask, mut visit: impl FnMut(usize)) {
    if mask == ALL {
        for lane in 0..WARP_SIZE {
            visit(lane);
        }
    } else {
        for lane in each(mask) {
            visit(lane);
        }
    }
}

/// The lanes of `mask` that pass `test`.
#[inline(always)]
pub fn filter(mask: Mask, test: impl Fn(usize) -> bool) -> Mask {
    let mut passed = 0;
    for_each(mask, |lane| passed |= Mask::from(test(lane)) << lane);
    passed
}

/// The lanes of `mask` in which `predicate` is true.
#[inline]
pub fn truths(mask: Mask, predicate: &Row) -> Mask {
    filter(mask, |lane| predicate[lane] & 1 != 0)
}

#[inline]
pub fn copy(mask: Mask, from: &Row, to: &mut Row) {
    for_each(mask, |lane| to[lane] = from[lane]);
}

/// Splits `mask` into the sets of lanes that agree on `key`, lowest lane first.
pub fn partition(mut mask: Mask, key: impl Fn(usize) -> u64) -> impl Iterator<Item = (u64, Mask)> {
    std::iter::from_fn(move || {
        let value = (mask != 0).then(|| key(first(mask)))?;
        let alike = filter(mask, |lane| key(lane) == value);
        mask &= !alike;
        Some((value, alike))
    })
}
