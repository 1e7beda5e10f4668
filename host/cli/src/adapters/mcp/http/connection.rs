//! Makes the HTTP requests to one server, and keeps its session, in the versions that have one.

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response};
use tokio::sync::watch;

use super::Endpoint;
use crate::adapters::mcp::pipes::Link;
use crate::adapters::mcp::session::Input;

pub(super) const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

pub(super) struct Connection {
    pub(super) endpoint: Endpoint,
    client: Client,
    link: Link,
    /// Those who hold a stream open watch it for a new one.
    pub(super) session: watch::Sender<Session>,
}

/// What `initialize` has settled. The default stands for no session.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Session {
    pub(super) id: Option<HeaderValue>,
    pub(super) version: Option<String>,
    /// The client's `initialize`, with which an expired session is started again.
    pub(super) greeting: String,
}

impl Connection {
    pub(super) fn new(endpoint: Endpoint, link: Link) -> Result<Self> {
        Ok(Self {
            client: endpoint.client()?,
            endpoint,
            link,
            session: watch::Sender::default(),
        })
    }

    pub(super) fn current_session(&self) -> Session {
        self.session.borrow().clone()
    }

    /// Hands an input to the proxy's session, which may take a while to have room for it.
    pub(super) fn deliver(&self, input: Input) {
        tokio::task::block_in_place(|| self.link.deliver(input));
    }

    pub(super) async fn post(
        &self,
        session: &Session,
        body: String,
        headers: HeaderMap,
    ) -> Result<Response, Failure> {
        let request = self
            .request(Method::POST, session)
            .headers(headers)
            .header(ACCEPT, format!("application/json, {EVENT_STREAM}"))
            .header(CONTENT_TYPE, "application/json");
        self.in_time(request.body(body).send()).await
    }

    /// Opens the server's own stream or, with `last_event`, the rest of that event's stream.
    pub(super) async fn get(
        &self,
        session: &Session,
        last_event: Option<&str>,
    ) -> Result<Response, Failure> {
        let mut request = self
            .request(Method::GET, session)
            .header(ACCEPT, EVENT_STREAM);
        if let Some(id) = last_event {
            request = request.header("last-event-id", id);
        }
        self.in_time(request.send()).await
    }

    pub(super) async fn end_session(&self) {
        let session = self.current_session();
        if session.id.is_some() {
            drop(self.request(Method::DELETE, &session).send().await);
        }
    }

    /// Fails if the server stays silent for too long.
    pub(super) async fn in_time<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let timeout = self.endpoint.timeout;
        match tokio::time::timeout(timeout, step).await {
            Ok(outcome) => Ok(outcome?),
            Err(_) => Err(Failure::Silent(timeout)),
        }
    }

    fn request(&self, method: Method, session: &Session) -> RequestBuilder {
        let mut request = self.client.request(method, self.endpoint.url.clone());
        if let Some(id) = &session.id {
            request = request.header(SESSION_HEADER, id);
        }
        if let Some(version) = &session.version {
            request = request.header(VERSION_HEADER, version);
        }
        request
    }
}

/// Why a message got no reply.
pub(super) enum Failure {
    /// The server did not take it.
    Refused(String),
    /// The server may have taken it.
    Lost(String),
    /// The server may have taken it, and has said nothing for this long.
    Silent(Duration),
    /// The server no longer knows the session, and so did not take it.
    Expired,
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The URL may hold a secret. The last cause says the most.
        let error = error.without_url();
        let causes = std::iter::successors(Some::<&dyn Error>(&error), |error| (*error).source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        if error.is_connect() || error.is_builder() {
            Self::Refused(format!("It cannot be reached: {cause}."))
        } else {
            Self::Lost(format!("The connection was lost: {cause}."))
        }
    }
}

impl Failure {
    /// What the model and the person are told.
    pub(super) fn message(&self) -> String {
        match self {
            Self::Refused(why) => {
                format!("callward could not pass this on to the MCP server. {why}")
            }
            Self::Lost(why) => format!(
                "callward got no reply from the MCP server. {why} \
                 A call may have run, and was not sent again. Check before you repeat it."
            ),
            Self::Silent(time) => {
                let why = format!("It said nothing for {}.", humantime::format_duration(*time));
                Self::Lost(why).message()
            }
            Self::Expired => {
                "callward's session with the MCP server had expired, so this did not run. \
                 Send it again, and it will go in a new session."
                    .to_owned()
            }
        }
    }
}
