//! Makes `fork` safe while other threads use callward.
//!
//! A child has only the thread that forked, so a lock that another thread held stays locked for
//! ever. All work that takes a lock, ours or wasmtime's or SQLite's, therefore holds a [`Delay`].
//! `fork` waits until no other thread holds one, and new work waits until the fork is over.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

// These are atomics and not a lock, whose list of waiting threads would be wrong in the child.
static WORKING_THREADS: AtomicUsize = AtomicUsize::new(0);
static IS_FORKING: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU64 = AtomicU64::new(0);
/// Whether the handlers are registered, or are not wanted.
static IS_HANDLED: AtomicBool = AtomicBool::new(false);

const POLL_INTERVAL: Duration = Duration::from_micros(200);

thread_local! {
    /// How many delays this thread holds.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Keeps other threads from forking until it is dropped. A thread may hold several.
///
/// Its holder must not wait for another thread to take one: that thread may be waiting for a fork.
#[must_use]
pub(crate) struct Delay {
    /// A delay is counted for the thread that took it, so it must not be sent to another.
    not_send: PhantomData<*const ()>,
}

/// Takes a delay. If a fork is under way, this waits for it first.
pub(crate) fn delay() -> Delay {
    if DEPTH.get() == 0 {
        #[cfg(unix)]
        handlers::register();
        start_working();
    }
    DEPTH.set(DEPTH.get() + 1);
    Delay {
        not_send: PhantomData,
    }
}

/// Counts this thread as working, at a moment when no fork is under way.
fn start_working() {
    loop {
        // Counting comes before looking, so that a fork which starts now cannot miss this thread.
        WORKING_THREADS.fetch_add(1, SeqCst);
        if !IS_FORKING.load(SeqCst) {
            return;
        }
        WORKING_THREADS.fetch_sub(1, SeqCst);
        while IS_FORKING.load(SeqCst) {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            WORKING_THREADS.fetch_sub(1, SeqCst);
        }
    }
}

/// Says that every child of this process calls `exec` straight away, as those of Node.js do.
///
/// By default `fork` waits for the decisions and loads that are under way, so that the child can go
/// on using callward. After this call it never waits, and a child must not use callward. Call it
/// before anything else in this crate: later, it has no effect.
pub fn ignore_forks() {
    IS_HANDLED.store(true, SeqCst);
}

/// How many forks lie between this process and its first ancestor that used callward.
///
/// It tells a child from its ancestors. A process id cannot, since the system uses those again.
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
    use super::{
        DEPTH, GENERATION, IS_FORKING, IS_HANDLED, POLL_INTERVAL, SeqCst, WORKING_THREADS,
    };

    pub(super) fn register() {
        if IS_HANDLED.load(SeqCst) || IS_HANDLED.swap(true, SeqCst) {
            return;
        }
        // SAFETY: the handlers take no arguments and do not unwind. The child's handler only writes
        // to atomics, which is safe after a fork.
        #[allow(unsafe_code)]
        let status = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        // It fails only for lack of memory. The next piece of work then tries again.
        IS_HANDLED.store(status == 0, SeqCst);
    }

    /// 1 if the forking thread is itself at work, as when it forks from a clock's callback, or 0.
    fn own_share() -> usize {
        usize::from(DEPTH.get() > 0)
    }

    extern "C" fn before() {
        while IS_FORKING.swap(true, SeqCst) {
            std::thread::sleep(POLL_INTERVAL);
        }
        while WORKING_THREADS.load(SeqCst) > own_share() {
            std::thread::sleep(POLL_INTERVAL);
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
