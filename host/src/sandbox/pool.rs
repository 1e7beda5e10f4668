//! Idle instances. Each thread has a slot of its own to try first, so threads do not contend.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

const SLOTS: usize = 32;

pub(super) struct Pool<T>(Box<[Slot<T>]>);

#[repr(align(128))]
struct Slot<T>(Mutex<Option<T>>);

impl<T> Pool<T> {
    pub(super) fn with(item: T) -> Self {
        let pool = Self((0..SLOTS).map(|_| Slot(Mutex::new(None))).collect());
        pool.put(item);
        pool
    }

    pub(super) fn take(&self) -> Option<T> {
        self.slots().find_map(|slot| slot.try_lock()?.take())
    }

    /// Drops the item if every slot is full.
    pub(super) fn put(&self, item: T) {
        if let Some(mut slot) = self
            .slots()
            .find_map(|slot| slot.try_lock().filter(|slot| slot.is_none()))
        {
            *slot = Some(item);
        }
    }

    fn slots(&self) -> impl Iterator<Item = &Mutex<Option<T>>> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static OWN: usize = THREADS.fetch_add(1, Ordering::Relaxed) % SLOTS);
        self.0
            .iter()
            .cycle()
            .skip(OWN.try_with(|own| *own).unwrap_or(0))
            .take(SLOTS)
            .map(|slot| &slot.0)
    }
}
