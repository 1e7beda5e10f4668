//! Lists the secrets in an event, so that they can be masked wherever they are repeated.

use std::cmp::Reverse;

use callward_secrets::{credentials, is_credential_name};

use super::value::{entries_of, items_of};
use super::{EventSecrets, Masker};
use crate::event::json::{Node, Shape};
use crate::event::{Event, Payload};

/// A shorter secret would also match ordinary text.
const MIN_SECRET_BYTES: usize = 4;
/// Each secret costs a search of every text that is masked, so the list stops at about this many.
const MAX_SECRETS: usize = 256;

/// The secrets in the event as the runtime gave it, longest first.
///
/// Those that `shown` has in the clear even after masking are left out.
pub(super) fn find(event: &Event, shown: Option<&Payload>) -> Vec<String> {
    let mut secrets = Vec::new();
    if let Ok(payload) = &event.payload {
        if let Some(call) = &payload.request_data {
            collect(call.node(), false, &mut secrets);
        }
        collect(payload.data.node(), false, &mut secrets);
    }
    for (key, value) in event.turn.given() {
        collect(value.into(), is_credential_name(key), &mut secrets);
    }
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.dedup();

    if let Some(payload) = shown
        && !secrets.is_empty()
    {
        let arguments = payload.data.field("arguments");
        let arguments = arguments.as_ref().unwrap_or(&payload.data);
        let visible = Masker::without_event().data(arguments, EventSecrets::Ignore);
        secrets.retain(|secret| !contains_text(visible.node(), secret));
    }
    secrets
}

/// Adds the secrets in a value. `is_secret` says that a key above it names a credential.
fn collect(value: Node, is_secret: bool, secrets: &mut Vec<String>) {
    if secrets.len() >= MAX_SECRETS {
        return;
    }
    match value.shape() {
        Shape::List(items) => {
            for (item, is_marked) in items_of(items) {
                collect(item, is_secret || is_marked, secrets);
            }
        }
        Shape::Object(map) => {
            for (_, item, is_marked) in entries_of(map) {
                collect(item, is_secret || is_marked, secrets);
            }
        }
        Shape::Text(text) if is_secret => {
            add([text], secrets);
            // The secret may be repeated without its scheme, such as `Bearer`.
            if let Some((_scheme, token)) = text.split_once(' ') {
                add([token], secrets);
            }
        }
        Shape::Text(text) => {
            let findings = credentials(text).into_iter();
            add(findings.filter_map(|found| text.get(found.range)), secrets);
        }
        Shape::Number(number) if is_secret => add([number.to_string().as_str()], secrets),
        Shape::Null | Shape::Bool(_) | Shape::Number(_) => {}
    }
}

fn add<'a>(found: impl IntoIterator<Item = &'a str>, secrets: &mut Vec<String>) {
    let long_enough = found
        .into_iter()
        .filter(|secret| secret.len() >= MIN_SECRET_BYTES);
    secrets.extend(long_enough.take(MAX_SECRETS).map(str::to_owned));
}

fn contains_text(value: Node, text: &str) -> bool {
    match value.shape() {
        Shape::Text(string) => string.contains(text),
        Shape::List(mut items) => items.any(|item| contains_text(item, text)),
        Shape::Object(map) => map.iter().any(|(_, item)| contains_text(item, text)),
        Shape::Null | Shape::Bool(_) | Shape::Number(_) => false,
    }
}
