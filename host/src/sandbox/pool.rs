//! Idle instances. Each thread has a slot of its own to try first, so threads seldom contend.
//!
//! Nothing here waits: a slot that another thread has locked is passed over.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

const SLOTS: usize = 32;

pub(super) struct Pool<T>(Box<[Slot<T>]>);

/// It is aligned so that no two slots share a cache line.
#[repr(align(128))]
struct Slot<T>(Mutex<Option<T>>);

impl<T> Pool<T> {
    pub(super) fn new() -> Self {
        Self((0..SLOTS).map(|_| Slot(Mutex::new(None))).collect())
    }

    pub(super) fn take(&self) -> Option<T> {
        self.slots().find_map(|slot| slot.try_lock()?.take())
    }

    /// Adds an item, or drops it if no slot is free.
    pub(super) fn put(&self, item: T) {
        for slot in self.slots() {
            if let Some(mut slot) = slot.try_lock()
                && slot.is_none()
            {
                *slot = Some(item);
                return;
            }
        }
    }

    /// Every slot, starting with this thread's own.
    fn slots(&self) -> impl Iterator<Item = &Mutex<Option<T>>> {
        let from_own = self.0.iter().cycle().skip(own_slot_index());
        from_own.take(SLOTS).map(|slot| &slot.0)
    }
}

fn own_slot_index() -> usize {
    static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static INDEX: usize = THREADS_SEEN.fetch_add(1, Ordering::Relaxed) % SLOTS);
    // A thread that is exiting may have lost its locals. Any slot will do for it.
    INDEX.try_with(|index| *index).unwrap_or(0)
}
