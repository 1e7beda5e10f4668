//! Makes `fork` safe while other threads use callward.
//!
//! A child has only the thread that forked, so a lock that another thread held stays locked for ever. All work
//! that takes a lock, ours or wasmtime's or SQLite's, therefore holds a [`Delay`], and `fork` waits until there
//! is none. New work waits for the fork in turn.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

// These are atomics and not a lock, since a lock's list of waiting threads would be wrong in the child.
static WORKING_THREADS: AtomicUsize = AtomicUsize::new(0);
static IS_FORKING: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU64 = AtomicU64::new(0);

const POLL: Duration = Duration::from_micros(200);

thread_local! {
    /// How many delays this thread holds.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Keeps other threads from forking until it is dropped. A thread may hold several.
///
/// Its holder must not wait for another thread to take one, since that thread may be waiting for a fork.
#[must_use]
pub(crate) struct Delay(PhantomData<*const ()>);

pub(crate) fn delay() -> Delay {
    if DEPTH.get() == 0 {
        #[cfg(unix)]
        handlers::register();
        loop {
            WORKING_THREADS.fetch_add(1, SeqCst);
            if !IS_FORKING.load(SeqCst) {
                break;
            }
            WORKING_THREADS.fetch_sub(1, SeqCst);
            while IS_FORKING.load(SeqCst) {
                std::thread::sleep(POLL);
            }
        }
    }
    DEPTH.set(DEPTH.get() + 1);
    Delay(PhantomData)
}

impl Drop for Delay {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            WORKING_THREADS.fetch_sub(1, SeqCst);
        }
    }
}

/// How many forks lie between this process and the first that used callward. Unlike a process id, it never recurs.
pub(crate) fn generation() -> u64 {
    GENERATION.load(SeqCst)
}

/// A value whose destructor takes locks, and so must delay a fork.
pub(crate) struct DelaysOnDrop<T>(ManuallyDrop<T>);

impl<T> DelaysOnDrop<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for DelaysOnDrop<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for DelaysOnDrop<T> {
    fn drop(&mut self) {
        let _delay = delay();
        // SAFETY: this is the only place that drops the value, and nothing can reach it afterwards.
        #[allow(unsafe_code)]
        unsafe {
            ManuallyDrop::drop(&mut self.0);
        }
    }
}

/// What to do once all work has stopped, just before each fork.
#[cfg(feature = "sqlite")]
pub(crate) static BEFORE_FORK: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();

#[cfg(unix)]
mod handlers {
    use super::{AtomicBool, DEPTH, GENERATION, IS_FORKING, POLL, SeqCst, WORKING_THREADS};

    pub(super) fn register() {
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        if IS_REGISTERED.load(SeqCst) || IS_REGISTERED.swap(true, SeqCst) {
            return;
        }
        // SAFETY: the handlers take no arguments and do not unwind, and the child's only writes to atomics.
        #[allow(unsafe_code)]
        let status = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        // It fails only for lack of memory. The next piece of work then tries again.
        IS_REGISTERED.store(status == 0, SeqCst);
    }

    /// The forking thread is itself at work if it forks from a callback, such as a clock.
    fn own_share() -> usize {
        usize::from(DEPTH.get() > 0)
    }

    extern "C" fn before() {
        while IS_FORKING.swap(true, SeqCst) {
            std::thread::sleep(POLL);
        }
        while WORKING_THREADS.load(SeqCst) > own_share() {
            std::thread::sleep(POLL);
        }
        #[cfg(feature = "sqlite")]
        if let Some(prepare) = super::BEFORE_FORK.get() {
            prepare();
        }
    }

    extern "C" fn in_parent() {
        IS_FORKING.store(false, SeqCst);
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, SeqCst);
        WORKING_THREADS.store(own_share(), SeqCst);
        IS_FORKING.store(false, SeqCst);
    }
}
