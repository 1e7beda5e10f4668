//! The page for a request that is refused or has failed. It says what to do next.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use callward::StoreError;

use super::text;

pub(super) type Reply = Result<Response, Problem>;

#[derive(Template)]
#[template(path = "problem.html")]
pub(super) struct Problem {
    status: StatusCode,
    title: &'static str,
    advice: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, title: &'static str, advice: impl Into<String>) -> Self {
        Self {
            status,
            title,
            advice: advice.into(),
        }
    }

    pub(super) fn not_found(advice: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is nothing here", advice)
    }

    pub(super) fn unusable_store(advice: impl Into<String>) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The store cannot be used",
            advice,
        )
    }

    pub(super) fn internal(error: impl ToString) -> Self {
        let status = StatusCode::INTERNAL_SERVER_ERROR;
        Self::new(status, "The console has failed", error.to_string())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::unusable_store(format!("{error} Try again when it is back."))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self.render() {
            Ok(page) => (self.status, Html(page)).into_response(),
            Err(_) => (self.status, self.title).into_response(),
        }
    }
}

pub(super) fn render(status: StatusCode, page: &impl Template) -> Reply {
    let html = page.render().map_err(Problem::internal)?;
    Ok((status, Html(html)).into_response())
}

/// Runs work that waits for the store away from the threads that serve connections.
pub(super) async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(Problem::internal)?
}
