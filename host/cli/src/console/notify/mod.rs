//! Posts a notice of each question to a webhook, and tries again for a while if that fails.

mod notice;
mod webhook;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::sleep;

use super::Console;
use super::problem::offload;
use crate::io::terminal::{self, Safe};
use notice::Notice;
pub(crate) use webhook::Webhook;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a notice is tried for.
const RETRY_TIME: Duration = Duration::from_secs(15 * 60);
/// The pause after a failure doubles, from the first of these to the second.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(15);
/// How many notices are tried in turn, and how many more wait. Others are made when there is room.
const MAX_QUEUED: usize = 1000;

pub(super) async fn run(console: Arc<Console>, webhook: Webhook) {
    let (sender, receiver) = mpsc::channel(MAX_QUEUED);
    tokio::join!(watch(console, sender), deliver(webhook, receiver));
}

/// Makes one notice for each question, also for those that were waiting at the start.
async fn watch(console: Arc<Console>, notices: Sender<Notice>) {
    let mut noticed = HashSet::new();
    loop {
        let reader = Arc::clone(&console);
        // A store that is out of reach takes no new questions either.
        if let Ok(approvals) = offload(move || Ok(reader.waiting.read()?)).await {
            let mut pending = HashSet::new();
            for approval in approvals.pending() {
                pending.insert(approval.id().to_owned());
                if !noticed.contains(approval.id()) {
                    let notice = Notice::of(approval, &console.host, console.address.url());
                    drop(notices.send(notice).await);
                }
            }
            noticed = pending;
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Posts one notice at a time. One that fails goes to the back, so that it holds up no other.
async fn deliver(webhook: Webhook, mut notices: Receiver<Notice>) {
    let mut queue = VecDeque::new();
    let mut pause = None;
    loop {
        while queue.len() < MAX_QUEUED
            && let Ok(notice) = notices.try_recv()
        {
            queue.push_back((notice, Instant::now() + RETRY_TIME));
        }
        let Some((notice, deadline)) = queue.pop_front() else {
            sleep(POLL_INTERVAL).await;
            continue;
        };
        if Instant::now() >= deadline {
            terminal::note(format_args!(
                "callward: the notice of {} is given up.",
                notice.id
            ));
            continue;
        }
        let Err(error) = webhook.post(&notice).await else {
            if pause.take().is_some() {
                terminal::note(format_args!("callward: the webhook works again."));
            }
            continue;
        };
        if pause.is_none() {
            let error = Safe(format!("{error:#}"));
            terminal::note(format_args!(
                "callward: the webhook failed, and is tried again: {error}"
            ));
        }
        queue.push_back((notice, deadline));
        let next_pause = pause.map_or(MIN_PAUSE, |last| MAX_PAUSE.min(last * 2));
        sleep(next_pause).await;
        pause = Some(next_pause);
    }
}
