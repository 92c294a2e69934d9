//! Vector clocks over all threads of a grid, as tries that share what they have in common.
//!
//! A clock gives each thread a time, and knows that thread's accesses from before that time. A
//! barrier raises a whole block with one entry, and joining two clocks costs only their difference.

use std::rc::Rc;

use crate::lanes::{self, Mask, WARP_SIZE};

/// Counts the synchronizations of one block.
pub type Time = u32;

const DIGIT_BITS: u32 = 3;
const FAN_OUT: usize = 1 << DIGIT_BITS;

/// The depth of a launch's tries: first the digits of the block's index, then those of the warp's.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    block_digits: u32,
    warp_digits: u32,
}

impl Shape {
    pub fn new(blocks: u64, warps: usize) -> Self {
        let digits = |count: u64| count.next_power_of_two().ilog2().div_ceil(DIGIT_BITS);
        Self {
            block_digits: digits(blocks),
            warp_digits: digits(warps as u64).max(1),
        }
    }

    fn path(self, block: u32, warp: usize) -> impl Iterator<Item = usize> {
        let key = u64::from(block) << (self.warp_digits * DIGIT_BITS) | warp as u64;
        (0..self.block_digits + self.warp_digits)
            .rev()
            .map(move |digit| (key >> (digit * DIGIT_BITS)) as usize % FAN_OUT)
    }
}

#[derive(Clone)]
enum Node {
    /// No thread below has an earlier time than `floor`.
    Inner {
        floor: Time,
        children: [Clock; FAN_OUT],
    },
    Warp([Time; WARP_SIZE]),
}

#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

impl Clock {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are the same object, which is a cheap sign of equality.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Those of `lanes` whose accesses at `time` the clock does not know.
    pub fn unknown(&self, shape: Shape, block: u32, warp: usize, lanes: Mask, time: Time) -> Mask {
        let (mut clock, mut path) = (self, shape.path(block, warp));
        loop {
            match clock.0.as_deref() {
                None => return lanes,
                Some(Node::Inner { floor, .. }) if time < *floor => return 0,
                Some(Node::Inner { children, .. }) => {
                    clock = &children[path.next().unwrap_or_default()]
                }
                Some(Node::Warp(times)) => return lanes::filter(lanes, |lane| time >= times[lane]),
            }
        }
    }

    /// Raises the whole block to `floor`, and each lane of one warp to its entry in `times`.
    pub fn raise(
        &mut self,
        shape: Shape,
        block: u32,
        floor: Time,
        warp: usize,
        times: &[Time; WARP_SIZE],
    ) {
        let mut clock = self;
        for (depth, digit) in (0..).zip(shape.path(block, warp)) {
            let node = clock.0.get_or_insert_with(|| {
                Rc::new(Node::Inner {
                    floor: 0,
                    children: Default::default(),
                })
            });
            let Node::Inner {
                floor: least,
                children,
            } = Rc::make_mut(node)
            else {
                unreachable!("warps are leaves")
            };
            if depth == shape.block_digits {
                *least = floor.max(*least);
            }
            clock = &mut children[digit];
        }
        let leaf = clock.0.get_or_insert_with(|| Rc::new(Node::Warp(*times)));
        let Node::Warp(old) = Rc::make_mut(leaf) else {
            unreachable!("the path ends at a warp")
        };
        old.iter_mut()
            .zip(times)
            .for_each(|(old, new)| *old = *new.max(old));
    }

    /// Where the result equals `other` it becomes that object, so that later joins end at once.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() && !self.is(other) {
            *self = self.joined(other);
        }
    }

    fn joined(&self, other: &Self) -> Self {
        let (Some(mine), Some(theirs)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if Rc::ptr_eq(mine, theirs) {
            return other.clone();
        }
        let node = match (&**mine, &**theirs) {
            (
                Node::Inner {
                    floor: a,
                    children: left,
                },
                Node::Inner {
                    floor: b,
                    children: right,
                },
            ) => Node::Inner {
                floor: *a.max(b),
                children: std::array::from_fn(|digit| left[digit].joined(&right[digit])),
            },
            (Node::Warp(left), Node::Warp(right)) => {
                Node::Warp(std::array::from_fn(|lane| left[lane].max(right[lane])))
            }
            _ => unreachable!("the clocks of a launch have one shape"),
        };
        let existing = [theirs, mine]
            .into_iter()
            .find(|existing| existing.has_the_parts_of(&node));
        Self(Some(existing.cloned().unwrap_or_else(|| Rc::new(node))))
    }
}

/// Remembers the last join, which the other lanes of a warp mostly repeat.
#[derive(Default)]
pub struct Joiner {
    operands: [Clock; 2],
    result: Clock,
}

impl Joiner {
    #[inline]
    pub fn join(&mut self, target: &mut Clock, other: &Clock) {
        if !(target.is(&self.operands[0]) && other.is(&self.operands[1])) {
            self.result = target.joined(other);
            self.operands = [target.clone(), other.clone()];
        }
        target.clone_from(&self.result);
    }
}

impl Node {
    fn has_the_parts_of(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Inner {
                    floor: a,
                    children: left,
                },
                Self::Inner {
                    floor: b,
                    children: right,
                },
            ) => a == b && left.iter().zip(right).all(|(left, right)| left.is(right)),
            (Self::Warp(left), Self::Warp(right)) => left == right,
            _ => false,
        }
    }
}
