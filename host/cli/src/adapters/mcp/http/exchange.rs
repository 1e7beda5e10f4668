//! Follows one message to its reply, and starts a new session if the old one has expired.
//!
//! Only a request that changes nothing is ever sent a second time.

use std::sync::Arc;

use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Outgoing;
use super::connection::{Connection, Failure, SESSION_HEADER, Session};
use super::stream::{Awaiting, Stream, is_stream};
use crate::adapters::mcp::framing::Line;
use crate::adapters::mcp::message;
use crate::adapters::mcp::session::Input;
use crate::io::raw_object::RawObject;

pub(super) struct Exchanges {
    connection: Arc<Connection>,
    /// Held while a new session is started, so that only one is.
    renewing: Mutex<()>,
}

impl Exchanges {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            renewing: Mutex::default(),
        }
    }

    /// Sends a request. The proxy's session gets its reply, or else hears that there will be none.
    pub(super) async fn request(&self, id: Value, request: Outgoing) {
        let method = request.method.clone().unwrap_or_default();
        let awaiting = if request.is_endless() {
            Awaiting::Subscription(&id)
        } else {
            Awaiting::Reply(&id)
        };
        let session = self.session_for(&request);
        let body = request.body.text.clone();
        let outcome = match request.mirrored.clone() {
            Err(why) => Err(Failure::Refused(why)),
            Ok(_) if method == "initialize" => self.initialize(body, &id).await,
            Ok(headers) => {
                // It no longer waits its turn, and must not hold the client back while it runs.
                drop(request);
                let may_repeat = method == "ping" || method.ends_with("/list");
                self.with_renewal(session, body, headers, awaiting, may_repeat)
                    .await
            }
        };
        self.connection.deliver(match outcome {
            Ok(reply) => Input::ServerLine(reply),
            Err(failure) => Input::NoReply {
                id,
                reason: failure.message(),
            },
        });
    }

    /// Sends a notification or a reply.
    pub(super) async fn notify(&self, message: &Outgoing) -> Result<(), Failure> {
        let headers = message.mirrored.clone().map_err(Failure::Refused)?;
        let session = self.session_for(message);
        let response = self
            .connection
            .post(&session, message.body.text.clone(), headers)
            .await?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(failure_of(status, &session, &Line::default())),
        }
    }

    /// Keeps the server's own stream open, on which it may speak first, if it has one.
    pub(super) async fn listen(&self) {
        let mut sessions = self.connection.session.subscribe();
        loop {
            let session = sessions.borrow_and_update().clone();
            let stream = Stream::new(&self.connection, &session, Awaiting::Anything);
            tokio::select! {
                () = stream.listen() => drop(sessions.changed().await),
                _ = sessions.changed() => {}
            }
        }
    }

    fn session_for(&self, message: &Outgoing) -> Session {
        match &message.version {
            Some(version) => Session {
                version: Some(version.clone()),
                ..Session::default()
            },
            None => self.connection.current_session(),
        }
    }

    /// Sends the client's `initialize`, and keeps the session that the server gives.
    async fn initialize(&self, greeting: String, id: &Value) -> Result<Line, Failure> {
        let (session, reply) = self.start_session(greeting, id).await?;
        if session.version.is_some() {
            self.connection.session.send_replace(session);
        }
        Ok(reply)
    }

    /// The session has no version if the server has refused it.
    async fn start_session(
        &self,
        greeting: String,
        id: &Value,
    ) -> Result<(Session, Line), Failure> {
        let mut session = Session::default();
        let response = self
            .connection
            .post(&session, greeting.clone(), HeaderMap::new())
            .await?;
        session.id = response.headers().get(SESSION_HEADER).cloned();
        session.greeting = greeting;
        let reply = self
            .reply_in(response, &session, Awaiting::Reply(id))
            .await?;
        let result = fields(&reply).get::<RawObject>("result");
        session.version = result.and_then(|result| result.get("protocolVersion"));
        Ok((session, reply))
    }

    /// Sends a request. If its session has expired, it starts another for what follows.
    async fn with_renewal(
        &self,
        mut session: Session,
        body: String,
        headers: HeaderMap,
        awaiting: Awaiting<'_>,
        may_repeat: bool,
    ) -> Result<Line, Failure> {
        let copy = may_repeat.then(|| (body.clone(), headers.clone()));
        let response = self.connection.post(&session, body, headers).await?;
        match self.reply_in(response, &session, awaiting).await {
            Err(Failure::Expired) => session = self.renew(&session).await?,
            outcome => return outcome,
        }
        let (body, headers) = copy.ok_or(Failure::Expired)?;
        let response = self.connection.post(&session, body, headers).await?;
        self.reply_in(response, &session, awaiting).await
    }

    /// Starts a session in the place of one that has expired, unless that has been done.
    async fn renew(&self, expired: &Session) -> Result<Session, Failure> {
        let _renewing = self.renewing.lock().await;
        let current = self.connection.current_session();
        if current != *expired {
            return Ok(current);
        }
        let refusal =
            || Failure::Refused("The session has expired, and it starts no other.".to_owned());
        let greeting: RawObject = serde_json::from_str(&current.greeting).map_err(|_| refusal())?;
        let id = greeting.get("id").ok_or_else(refusal)?;
        let started = self.start_session(current.greeting, &id).await.ok();
        let (session, _) = started
            .filter(|(session, _)| session.version.is_some())
            .ok_or_else(refusal)?;
        let ready = message::notification("notifications/initialized", &json!({})).text();
        self.connection
            .post(&session, ready, HeaderMap::new())
            .await
            .map_err(|_| refusal())?;
        self.connection.session.send_replace(session.clone());
        self.connection.deliver(Input::ServerRestarted);
        Ok(session)
    }

    /// The reply that the response to a request holds or leads to.
    async fn reply_in(
        &self,
        mut response: Response,
        session: &Session,
        awaiting: Awaiting<'_>,
    ) -> Result<Line, Failure> {
        if is_stream(&response) {
            let stream = Stream::new(&self.connection, session, awaiting);
            return stream.reply(response).await;
        }
        let status = response.status();
        let mut body = Line::default();
        let reading = async {
            while let Some(piece) = response.chunk().await? {
                body.push(&piece);
            }
            Ok(())
        };
        self.connection.in_time(reading).await?;
        let failure = failure_of(status, session, &body);
        let (Awaiting::Reply(id) | Awaiting::Subscription(id)) = awaiting else {
            return Err(failure);
        };
        // What a server says of a token that it refuses may quote the token.
        let is_about_token = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || (!status.is_success() && self.connection.endpoint.has_secret_in(&body));
        if matches!(failure, Failure::Expired) || is_about_token {
            return Err(failure);
        }
        if body.outline().answers(id) {
            return Ok(body);
        }
        // A client tells the server's version by such an error, which may lack the request's id.
        let error = fields(&body);
        if status == StatusCode::BAD_REQUEST
            && error
                .get::<RawObject>("error")
                .is_some_and(|error| error.has("code"))
        {
            return Ok(Line::Whole(error.with("id", id).text().into_bytes()));
        }
        Err(failure)
    }
}

/// The fields of a message. There are none if it is not an object.
fn fields(line: &Line) -> RawObject {
    match line {
        Line::Whole(bytes) => serde_json::from_slice(bytes).unwrap_or_default(),
        Line::TooLong(_) => RawObject::default(),
    }
}

/// What a response means, if it does not hold the reply. Its body is not quoted, since that has not
/// been judged.
fn failure_of(status: StatusCode, session: &Session, body: &Line) -> Failure {
    // Many servers answer 400 for a session that they do not know, where the protocol says 404.
    let blames_session = || {
        let error = fields(body).get::<RawObject>("error");
        let message = error.and_then(|error| error.get::<String>("message"));
        message.is_some_and(|message| message.to_lowercase().contains("session"))
    };
    let answered = format!("It answered with HTTP {status}.");
    match status {
        StatusCode::NOT_FOUND if session.id.is_some() => Failure::Expired,
        StatusCode::BAD_REQUEST if session.id.is_some() && blames_session() => Failure::Expired,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Failure::Refused(format!(
            "{answered} The user must check the token that --header sends."
        )),
        _ if status.is_redirection() => Failure::Refused(format!(
            "{answered} No redirect is followed, so --url must be the final one."
        )),
        _ if status.is_client_error() => Failure::Refused(answered),
        _ => Failure::Lost(answered),
    }
}
