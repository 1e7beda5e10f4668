//! Runs blocking work away from an async runtime's workers.

/// Starts blocking work at once: on tokio's blocking pool or, with no runtime, on a new thread.
///
/// The future gives `None` if the work never ran, or panicked. Dropping it does not stop the work.
pub(crate) fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = Option<T>> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let work = move || drop(sender.send(work()));
    match tokio::runtime::Handle::try_current() {
        Ok(runtime) => drop(runtime.spawn_blocking(work)),
        Err(_) => drop(std::thread::Builder::new().spawn(work)),
    }
    async { receiver.await.ok() }
}
