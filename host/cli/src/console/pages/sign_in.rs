//! Signing in and out.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Form, Json};
use serde::Deserialize;
use serde_json::json;

use crate::console::Console;
use crate::console::guard::{self, Visit, for_stranger};
use crate::console::problem::{Problem, Reply, offload, render};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page {
    /// A browser sends no strict cookie when it follows another site's link, as from a notice. The
    /// page then opens its own address once more.
    is_from_link: bool,
}

#[derive(Deserialize)]
pub(crate) struct Given {
    /// A whole link, or the secret at its end.
    invitation: String,
}

pub(crate) async fn show() -> Reply {
    let page = Page {
        is_from_link: false,
    };
    render(StatusCode::OK, &page)
}

/// The reply to someone who is not signed in.
pub(crate) fn refusal(is_from_link: bool) -> Reply {
    render(StatusCode::UNAUTHORIZED, &Page { is_from_link })
}

pub(crate) async fn redeem(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(given): Form<Given>,
) -> Reply {
    offload(move || {
        let secret = given.invitation.rsplit('#').next().unwrap_or("").trim();
        let Some(sign_in) = console.access.sign_in(secret).map_err(for_stranger)? else {
            return Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "This link does not work",
                "It has been used, has expired or was revoked. Ask for a new one. If you did not \
                 use it yourself, have your access revoked first.",
            ));
        };
        console.rate_limits.recognise(&sign_in.token);
        // The browser is about to forget its earlier sign-in. If this fails, that one just expires.
        if let Some(token) = guard::token(&console, &headers)
            && let Ok(Some(earlier)) = console.access.find(token)
        {
            drop(console.access.sign_out(&earlier));
        }
        let cookie = [(
            header::SET_COOKIE,
            console.address.cookie(Some(&sign_in.token)),
        )];
        Ok((cookie, Json(json!({"key": sign_in.key}))).into_response())
    })
    .await
}

pub(crate) fn sign_out(visit: &Visit, (): ()) -> Reply {
    visit.console.access.sign_out(&visit.person)?;
    let cookie = [(header::SET_COOKIE, visit.console.address.cookie(None))];
    Ok((cookie, StatusCode::NO_CONTENT).into_response())
}
