//! Hash tables in global memory, for the rare state that outlives a call or belongs to no team.

use core::iter;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::intern::hash;
use crate::base::mutex::Mutex;
use crate::gpu::Gpu;

const BUCKET_BITS: u32 = 10;

/// Lists of heap nodes, each list under a lock of its own. A node's first field is its link.
pub struct Buckets<T>([(Mutex, List<T>); 1 << BUCKET_BITS]);

/// The nodes whose keys have one hash, newest first.
pub struct List<T>(AtomicPtr<T>);

impl<T> Buckets<T> {
    pub const fn new() -> Self {
        Self([const { (Mutex::new(), List(AtomicPtr::new(ptr::null_mut()))) }; 1 << BUCKET_BITS])
    }

    fn bucket(&self, key: u64) -> &(Mutex, List<T>) {
        &self.0[hash(key, BUCKET_BITS)]
    }

    /// False if the list for `key` is empty. A node that the caller pushed is never missed.
    pub fn may_hold(&self, key: u64) -> bool {
        !self.bucket(key).1.0.load(Relaxed).is_null()
    }

    /// Runs `action` on the list for `key`, under its lock.
    pub fn with<G: Gpu, R>(&self, key: u64, action: impl FnOnce(&List<T>) -> R) -> R {
        let (mutex, list) = self.bucket(key);
        mutex.run::<G, R>(|| action(list))
    }
}

impl<T> List<T> {
    fn after<'a>(node: NonNull<T>) -> &'a Self {
        // SAFETY: by the promise of `push`, a node starts with its link.
        unsafe { node.cast().as_ref() }
    }

    fn first(&self) -> Option<NonNull<T>> {
        NonNull::new(self.0.load(Relaxed))
    }

    /// The nodes, newest first.
    pub fn nodes(&self) -> impl Iterator<Item = NonNull<T>> {
        iter::successors(self.first(), |&node| Self::after(node).first())
    }

    /// # Safety
    /// `node` is in global memory, starts with an `AtomicPtr<T>`, and lives until it is removed.
    pub unsafe fn push(&self, node: *mut T) {
        // SAFETY: the node starts with an `AtomicPtr<T>`, which is all that a list is.
        let link = unsafe { &*node.cast::<Self>() };
        link.0.store(self.0.load(Relaxed), Relaxed);
        self.0.store(node, Relaxed);
    }

    /// Unlinks `node`, and tells whether it was there.
    pub fn remove(&self, node: *mut T) -> bool {
        let mut link = self;
        while let Some(next) = link.first() {
            if next.as_ptr() == node {
                link.0.store(Self::after(next).0.load(Relaxed), Relaxed);
                return true;
            }
            link = Self::after(next);
        }
        false
    }
}
