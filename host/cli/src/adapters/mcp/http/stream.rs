//! Reads one stream of events from the server, over all the connections that carry it.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::connection::{Connection, EVENT_STREAM, Failure, Session};
use super::events::Events;
use crate::adapters::mcp::framing::Line;
use crate::adapters::mcp::session::Input;

/// How long to wait before connecting again, unless the server says, and what it may say.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(100);
const MAX_RETRY: Duration = Duration::from_secs(30);
/// How many times in a row a stream is resumed with nothing new on it.
const MAX_IDLE_RESUMPTIONS: usize = 3;
/// How long a server may be silent after a request of its own, which may wait for a person.
const ASKING_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// What a stream is read for.
#[derive(Clone, Copy)]
pub(super) enum Awaiting<'a> {
    Reply(&'a Value),
    /// The same, but it may be silent for any time.
    Subscription(&'a Value),
    Anything,
}

pub(super) struct Stream<'a> {
    connection: &'a Connection,
    session: &'a Session,
    awaiting: Awaiting<'a>,
    events: Events,
    /// When the last message came. A comment or an empty event is none.
    heard_at: Instant,
    /// How long after that the next must come.
    patience: Duration,
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        connection: &'a Connection,
        session: &'a Session,
        awaiting: Awaiting<'a>,
    ) -> Self {
        Self {
            connection,
            session,
            awaiting,
            events: Events::default(),
            heard_at: Instant::now(),
            patience: connection.endpoint.timeout,
        }
    }

    /// Reads up to the reply. If the stream drops, the rest is asked for, where that can be done.
    pub(super) async fn reply(mut self, first: Response) -> Result<Line, Failure> {
        let mut outcome = self.read(first).await;
        let mut idle_resumptions = 0;
        while matches!(outcome, Err(Failure::Lost(_)))
            && !self.session.greeting.is_empty()
            && idle_resumptions < MAX_IDLE_RESUMPTIONS
            && let Some(last_id) = self.events.last_id.clone()
        {
            sleep(self.pause()).await;
            match self.connection.get(self.session, Some(&last_id)).await {
                Ok(response) if is_stream(&response) => outcome = self.read(response).await,
                Ok(response) if !response.status().is_server_error() => break,
                _ => {}
            }
            idle_resumptions = if self.events.last_id == Some(last_id) {
                idle_resumptions + 1
            } else {
                0
            };
        }
        outcome
    }

    /// Keeps the server's own stream open. It returns if the server has none.
    pub(super) async fn listen(mut self) {
        loop {
            let last_id = self.events.last_id.as_deref();
            let pause = match self.connection.get(self.session, last_id).await {
                Ok(response) if is_stream(&response) => {
                    drop(self.read(response).await);
                    self.pause().max(DEFAULT_RETRY)
                }
                Ok(response) if !response.status().is_server_error() => return,
                _ => MAX_RETRY,
            };
            sleep(pause).await;
        }
    }

    /// Passes on each message of one connection, up to the reply, which it returns.
    async fn read(&mut self, mut response: Response) -> Result<Line, Failure> {
        self.events.start_connection();
        loop {
            let piece = match self.awaiting {
                Awaiting::Reply(_) => {
                    let silence = || Failure::Silent(self.patience);
                    let left = self.patience.checked_sub(self.heard_at.elapsed());
                    let piece = timeout(left.ok_or_else(silence)?, response.chunk()).await;
                    piece.map_err(|_| silence())??
                }
                Awaiting::Subscription(_) | Awaiting::Anything => response.chunk().await?,
            };
            let Some(piece) = piece else {
                return Err(Failure::Lost("Its stream ended first.".to_owned()));
            };
            for line in self.events.read(&piece) {
                let outline = line.outline();
                if let Awaiting::Reply(id) | Awaiting::Subscription(id) = self.awaiting
                    && outline.answers(id)
                {
                    return Ok(line);
                }
                if outline.is_request() {
                    self.patience = self.patience.max(ASKING_TIMEOUT);
                }
                self.connection.deliver(Input::ServerLine(line));
                self.heard_at = Instant::now();
            }
        }
    }

    fn pause(&self) -> Duration {
        let wanted = self.events.retry.unwrap_or(DEFAULT_RETRY);
        wanted.clamp(MIN_RETRY, MAX_RETRY)
    }
}

pub(super) fn is_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    let content_type = content_type.and_then(|value| value.to_str().ok());
    response.status().is_success()
        && content_type.is_some_and(|text| text.to_ascii_lowercase().starts_with(EVENT_STREAM))
}
