//! Every address of the console. A GET only reads.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Extension, Router};

use super::Console;
use super::guard::{self, Visit};
use super::pages::{
    activity, answering, answers, inbox, overview, policies, record, session, sign_in,
};
use super::problem::{Problem, Reply, offload};

const MAX_BODY_BYTES: usize = 256 << 10;
const GET: MethodFilter = MethodFilter::GET;
const POST: MethodFilter = MethodFilter::POST;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/pages.css"),
    include_str!("assets/narrow.css"),
);

pub(super) fn all(console: Arc<Console>) -> Router {
    let signed_in = Router::new()
        .route("/", page(GET, inbox::show))
        .route("/waiting", page(GET, inbox::waiting_ids))
        .route("/approvals/{id}", page(GET, inbox::show_one))
        .route("/approvals/{id}/answer", page(POST, answering::answer))
        .route("/approvals/{id}/revoke", page(POST, answering::revoke))
        .route("/answers", page(GET, answers::show))
        .route("/activity", page(GET, activity::show))
        .route("/session", page(GET, session::show))
        .route("/records/{id}", page(GET, record::show))
        .route("/overview", page(GET, overview::show))
        .route("/policies", page(GET, policies::show))
        .route("/policies/try", page(POST, policies::try_out))
        .route("/sign-out", page(POST, sign_in::sign_out))
        .fallback(async || Problem::not_found("Check the address, or go to the inbox."))
        .layer(from_fn_with_state(
            Arc::clone(&console),
            guard::signed_in_only,
        ));

    // A stranger needs these to sign in. They hold nothing from the store or the folder.
    let open = Router::new()
        .route("/sign-in", get(sign_in::show).post(sign_in::redeem))
        .route("/console.css", asset("text/css", STYLE))
        .route(
            "/console.js",
            asset("text/javascript", include_str!("assets/console.js")),
        )
        .route(
            "/icon.svg",
            asset("image/svg+xml", include_str!("assets/icon.svg")),
        );

    open.merge(signed_in)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(
            Arc::clone(&console),
            guard::every_request,
        ))
        .with_state(console)
}

fn asset(media_type: &str, text: &'static str) -> MethodRouter<Arc<Console>> {
    let headers = [(header::CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
    get((headers, text))
}

/// Makes a route of a function that may block. `Input` is what it takes from the request.
fn page<Input, Via>(
    method: MethodFilter,
    reply: fn(&Visit, Input) -> Reply,
) -> MethodRouter<Arc<Console>>
where
    Input: FromRequest<(), Via> + Send + 'static,
    Via: 'static,
{
    on(
        method,
        async move |Extension(visit): Extension<Visit>, request: Request| {
            let input = Input::from_request(request, &()).await;
            let input =
                input.map_err(|rejection| unreadable(rejection.into_response().status()))?;
            offload(move || reply(&visit, input)).await
        },
    )
}

fn unreadable(status: StatusCode) -> Problem {
    if status == StatusCode::PAYLOAD_TOO_LARGE {
        let advice = format!("A request may have {} KiB at most.", MAX_BODY_BYTES >> 10);
        return Problem::new(status, "That is too long", advice);
    }
    let advice = "Check the address, or go to the inbox.";
    Problem::new(
        StatusCode::BAD_REQUEST,
        "The request cannot be read",
        advice,
    )
}
