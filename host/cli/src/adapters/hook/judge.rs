//! Gets the host's decision on an input, and turns it into a reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use callward::{Decision, Host, Verdict};
use serde_json::Value;

use super::Options;
use super::input::Input;
use super::output::{self, Reply};
use super::runtime::EventKind;
use crate::open;

/// Loads the folder together with the hook's own rule, which stops an agent from approving itself.
pub(crate) fn load_host(options: &Options) -> Result<Host> {
    let host = open::builder(&options.policies)
        .short_lived()
        .extra_rules("callward/hook", include_str!("own-rules.toml"))
        .store(open::store(&options.store.path()?)?)
        .load()?;
    Ok(host)
}

/// Judges one input. `load_host` is called only if the input has something to judge.
///
/// The caller sets `is_late` when it stops waiting. A decision after that is recorded as a refusal,
/// since the runtime has been told to block.
pub(crate) fn judge(
    input: &Arc<Input>,
    options: &Options,
    is_late: Arc<AtomicBool>,
    load_host: impl FnOnce() -> Result<Host>,
) -> Result<Reply> {
    if input.kind == EventKind::Ignored {
        return Ok(Reply::Pass);
    }
    let host = load_host()?;
    let call_id = input.call_id();
    let checked_input = Arc::clone(input);
    let event = input
        .event(options)
        .with_delivery_check(move |data| check_delivery(&checked_input, &is_late, data));

    if let Some(prompt) = &input.runtime.enforcement.user_prompt {
        match input.kind {
            EventKind::ToolCall if (prompt.is_available)(input) => {
                let event = event.with_call_id(&call_id);
                let decision = host.with_runtime_asking().evaluate(&event);
                return Ok(reply(&decision, options));
            }
            // No event reports the user's yes, but only a call that they let through has a result.
            // The call's own event confirms it, so it counts even if the result is unreadably long.
            EventKind::ToolResult | EventKind::ToolFailure => {
                host.confirm(&input.call_event(options).with_call_id(&call_id))?;
            }
            _ => {}
        }
    }
    // The id only pairs records here, because a retry has a new id and must find its approval.
    let decision = host.evaluate(&event.with_record_id(&call_id));
    Ok(reply(&decision, options))
}

/// Fails if the runtime would not carry out an ALLOW or an ASK with this replacement.
fn check_delivery(
    input: &Input,
    is_late: &AtomicBool,
    replacement: Option<&Value>,
) -> Result<(), String> {
    if is_late.load(Ordering::SeqCst) {
        return Err(output::failure_reason("the decision came too late"));
    }
    match replacement {
        Some(data) => output::check_replacement(input, data),
        None => Ok(()),
    }
}

fn reply(decision: &Decision, options: &Options) -> Reply {
    let reason = decision.reason().unwrap_or_default().to_owned();
    let replacement = decision.data();
    match decision.result() {
        Verdict::Allow => match replacement {
            Some(data) => Reply::Replace(data.clone()),
            None => Reply::Pass,
        },
        Verdict::Ask => match decision.approval() {
            Some(approval) => Reply::Deny(open::awaiting(&reason, approval.id(), &options.store)),
            None => Reply::Ask {
                reason,
                arguments: replacement.and_then(|call| call.get("arguments")).cloned(),
            },
        },
        Verdict::Deny => Reply::Deny(reason),
    }
}
