//! Fills a cold cache from a second process, which outlives the hook.
//!
//! So no compiling is lost when the hook runs out of time. That process first compiles what the
//! hook needs, with the built-ins unoptimised, and says so. The hook then answers, while
//! the process goes on to optimise them.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use callward::HostBuilder;
use parking_lot::Mutex;

use super::Setup;
use super::judge::host_builder;
use crate::io::terminal;
use crate::open;

/// In the cache. The process that is optimising holds a lock on it.
const LOCK_FILE: &str = "optimizing.lock";

/// The second process, as the hook sees it.
#[derive(Default)]
pub(super) struct Compiling {
    has_started: AtomicBool,
    /// It writes a line here once the hook can go on.
    output: Mutex<Option<ChildStdout>>,
    is_awaited: AtomicBool,
}

impl Compiling {
    /// Has a builder leave its compiling to the second process, as far as that can be started.
    pub(super) fn take_over(self: &Arc<Self>, builder: HostBuilder, setup: &Setup) -> HostBuilder {
        let (starter, waiter) = (Arc::clone(self), Arc::clone(self));
        let setup = setup.clone();
        builder
            .unoptimized_if_cold(move || {
                if !starter.has_started.swap(true, Ordering::SeqCst) {
                    *starter.output.lock() = start(&setup).ok();
                }
            })
            .on_compile(move |name| {
                open::note_compiling(name);
                waiter.wait();
            })
    }

    /// Whether the hook is waiting for the second process.
    pub(super) fn is_awaited(&self) -> bool {
        self.is_awaited.load(Ordering::SeqCst)
    }

    fn wait(&self) {
        if let Some(mut output) = self.output.lock().take() {
            self.is_awaited.store(true, Ordering::SeqCst);
            // If the process has failed, the hook compiles for itself.
            drop(output.read_exact(&mut [0]));
            self.is_awaited.store(false, Ordering::SeqCst);
        }
    }
}

fn start(setup: &Setup) -> Result<ChildStdout> {
    let mut command = Command::new(crate::own_path()?);
    command
        .args(["hook", "compile", "--"])
        .args(setup.folders()?);
    // A runtime waits for the hook's pipes to close, and may then signal its process group.
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()?.stdout.context("it has no output")
}

/// The work of the second process.
pub(crate) fn fill_cache(folders: Vec<PathBuf>) -> Result<()> {
    let setup = Setup::with_folders(folders);
    // What is compiled is kept even if the folder has a mistake, which the hook will report.
    drop(host_builder(&setup)?.unoptimized_if_cold(|| {}).load());
    // The hook may have gone.
    drop(terminal::write_json(&"ready"));
    // Each hook starts such a process until the cache is full, and one is enough.
    let cache = callward::user_cache_dir().context("there is no cache")?;
    let lock = File::create(cache.join(LOCK_FILE))?;
    if !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
        host_builder(&setup)?.load()?;
    }
    Ok(())
}
