//! Runs the service's futures for a binding that has no async runtime.

use tokio::sync::Notify;

use crate::error::Error;

/// Stops one call of [`block_on`], from any thread.
#[derive(Debug, Default)]
pub struct Cancel(Notify);

impl Cancel {
    /// Stops the call. If it has not started yet, it stops as soon as it does.
    pub fn cancel(&self) {
        self.0.notify_one();
    }
}

/// Runs a future on this thread until it is ready, or returns `None` once it is cancelled.
///
/// Each call has a runtime of its own. A shared one would be cheaper, but would lose two things:
///
/// - Nothing outlives the call, so a forked child inherits no runtime whose threads are gone.
/// - A cancelled future writes its records on the runtime's blocking threads, and dropping the
///   runtime waits for those. So the records are written when this returns, and the process can
///   exit.
///
/// # Errors
///
/// Returns [`Error::System`] if the runtime cannot be started.
///
/// # Panics
///
/// Panics if it is called from async code, which should await the future instead.
pub fn block_on<T>(future: impl Future<Output = T>, cancel: &Cancel) -> Result<Option<T>, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let output = runtime.block_on(async {
        tokio::select! {
            output = future => Some(output),
            () = cancel.0.notified() => None,
        }
    });
    Ok(output)
}
