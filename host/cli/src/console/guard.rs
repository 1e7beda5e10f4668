//! Decides who gets in. The agent can reach loopback, so no request is trusted for its address.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use callward::StoreError;
use callward::access::{Grant, Role};

use super::pages::sign_in;
use super::problem::{Problem, offload};
use super::{Console, health};

/// The header in which the page's script sends the key of its sign-in.
const KEY_HEADER: &str = "callward-key";

const RESPONSE_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser would hide the origin of the console's own posts too.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// A request from someone who is signed in.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) console: Arc<Console>,
    pub(super) person: Grant,
}

impl Visit {
    pub(super) fn may_answer(&self) -> bool {
        self.person.role() == Role::Answer
    }

    pub(super) fn require_answering(&self) -> Result<(), Problem> {
        if self.may_answer() {
            return Ok(());
        }
        Err(Problem::new(
            StatusCode::FORBIDDEN,
            "Your access is read-only",
            "To answer, ask the operator for a link that was made without `--read-only`.",
        ))
    }
}

/// The checks on every request, and the headers of every response.
pub(super) async fn every_request(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match check_sender(&console, &request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in RESPONSE_HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

fn check_sender(console: &Console, request: &Request) -> Result<(), Problem> {
    let headers = request.headers();
    // A page whose own name has been pointed at this address sends that name.
    let host = only_value(headers, "host");
    let Some(origin) = host.and_then(|host| console.address.origin_of(host)) else {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This is not the console's address",
            "Use the address in your sign-in link. A proxy must pass the `Host` header on.",
        ));
    };
    if !is_from_console_or_a_link(request, origin) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This request came from another site",
            "The console takes requests only from its own pages.",
        ));
    }
    if !console.rate_limits.admit(token(console, headers)) {
        return Err(Problem::new(
            StatusCode::TOO_MANY_REQUESTS,
            "Too many requests",
            "Wait a few seconds, and try again.",
        ));
    }
    Ok(())
}

fn is_from_console_or_a_link(request: &Request, origin: &str) -> bool {
    let headers = request.headers();
    if headers.contains_key(header::ORIGIN) || !only_reads(request) {
        return only_value(headers, "origin") == Some(origin);
    }
    // Another site may link to a page, but may not load one as an image, a script or a frame.
    match only_value(headers, "sec-fetch-site") {
        None | Some("none" | "same-origin") => true,
        Some(_) => only_value(headers, "sec-fetch-dest") == Some("document"),
    }
}

/// Lets in only those who are signed in, and gives the request its [`Visit`].
pub(super) async fn signed_in_only(
    State(console): State<Arc<Console>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let headers = request.headers().clone();
    let needs_key = !only_reads(&request);
    let is_from_link = only_value(&headers, "sec-fetch-site") == Some("cross-site");
    let Some(visit) = offload(move || identify(console, &headers, needs_key)).await? else {
        return sign_in::refusal(is_from_link);
    };
    request.extensions_mut().insert(visit);
    Ok(next.run(request).await)
}

fn identify(
    console: Arc<Console>,
    headers: &HeaderMap,
    needs_key: bool,
) -> Result<Option<Visit>, Problem> {
    let Some(token) = token(&console, headers) else {
        return Ok(None);
    };
    let Some(person) = console.access.find(token).map_err(for_stranger)? else {
        return Ok(None);
    };
    console.rate_limits.recognise(token);
    if console.location.is_replaced() {
        return Err(Problem::unusable_store(health::REPLACED));
    }
    let key = only_value(headers, KEY_HEADER).unwrap_or("");
    if needs_key && !console.access.is_key_of(&person, key)? {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This browser lacks a part of your sign-in",
            "Allow scripts and storage for this site, and sign in again with a new link.",
        ));
    }
    Ok(Some(Visit { console, person }))
}

/// A store's error names the store, which a stranger is not told.
pub(super) fn for_stranger(_: StoreError) -> Problem {
    Problem::unusable_store(
        "Try again in a moment. The console tells its operator why, on standard error.",
    )
}

pub(super) fn token<'a>(console: &Console, headers: &'a HeaderMap) -> Option<&'a str> {
    let cookies = headers.get_all(header::COOKIE).iter();
    // Another program's cookie on this host need not be ASCII.
    let mut texts = cookies.filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    texts.find_map(|text| console.address.token_in(text))
}

fn only_reads(request: &Request) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}

/// A header's value, or `None` if it is missing, repeated or not text.
fn only_value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (Some(value), None) => value.to_str().ok(),
        _ => None,
    }
}
