//! Gets the host's decision on an input, and turns it into a reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use callward::{Decision, Event, Host, HostBuilder, Verdict};
use serde_json::Value;

use super::input::Input;
use super::output::{self, Reply};
use super::runtime::EventKind;
use super::{Scope, Setup, attachments, messages};
use crate::open;

/// Sets up the folders with the hook's own rule, which stops an agent from approving itself.
pub(crate) fn host_builder(setup: &Setup) -> Result<HostBuilder> {
    let is_store_in_environment = open::named_store(None).is_some();
    let own_rules = include_str!("own-rules.toml").replace(
        "IS_STORE_IN_ENVIRONMENT",
        &is_store_in_environment.to_string(),
    );
    let builder = open::builder(&setup.folders()?)?
        .short_lived()
        .extra_rules("callward/hook", &own_rules);
    // A runtime runs the hooks of every scope, and none may touch the state of another.
    Ok(match setup.scope {
        Scope::User => builder,
        scope => builder.partition(&scope.to_string()),
    })
}

/// Judges one input. If it has something to judge, `load_host` is called with its events.
///
/// The caller sets `is_late` when it stops waiting. A decision after that is recorded as a refusal,
/// since the runtime has been told to block.
pub(crate) fn judge(
    input: &Arc<Input>,
    setup: &Setup,
    is_late: Arc<AtomicBool>,
    load_host: impl FnOnce(&[&Event]) -> Result<Host>,
) -> Result<Reply> {
    if input.kind == EventKind::Ignored {
        return Ok(Reply::Pass);
    }
    let checked_input = Arc::clone(input);
    let event = input
        .event(setup)
        .with_attempt_id(&input.attempt_id())
        .with_delivery_check(move |data| check_delivery(&checked_input, &is_late, data));

    let attachments = attachments::of(input, setup)?;
    let confirmed = confirmed_call(input, setup);
    let mut events = vec![&event];
    events.extend(attachments.iter().map(|attachment| &attachment.event));
    events.extend(&confirmed);
    let host = load_host(&events)?;

    if let Some(call) = confirmed {
        host.confirm(&call)?;
    }
    // These come first, so that a prompt which they block uses up no approval.
    for attachment in &attachments {
        if let Some(message) = attachment.objection(&host.dry_run(&attachment.event).decision) {
            host.store().record_refusal(&event, &message)?;
            return Ok(Reply::Deny(message));
        }
    }
    let decision = decide(&host, input, event);
    if decision.is_allowed() {
        for attachment in &attachments {
            if let Some(message) = attachment.objection(&host.evaluate(&attachment.event)) {
                return Ok(Reply::Deny(message));
            }
        }
    }
    Ok(reply(input, setup, &decision))
}

/// The call that a result belongs to, if the runtime may have asked the user about it.
///
/// No event reports the user's yes, but only a call that they let through has a result. The call's
/// own event confirms it, so it counts even if the result is unreadably long.
fn confirmed_call(input: &Input, setup: &Setup) -> Option<Event> {
    input.runtime.enforcement.user_prompt.as_ref()?;
    let is_result = matches!(input.kind, EventKind::ToolResult | EventKind::ToolFailure);
    is_result.then(|| input.call_event(setup).with_call_id(&input.call_id()))
}

fn decide(host: &Host, input: &Input, event: Event) -> Decision {
    let call_id = input.call_id();
    if let Some(prompt) = &input.runtime.enforcement.user_prompt
        && input.kind == EventKind::ToolCall
        && (prompt.is_available)(input)
    {
        let event = event.with_call_id(&call_id);
        return host.with_runtime_asking().evaluate(&event);
    }
    // The id only pairs records here, because a retry has a new id and must find its approval.
    host.evaluate(&event.with_record_id(&call_id))
}

/// Fails if the runtime would not carry out an ALLOW or an ASK with this replacement.
fn check_delivery(
    input: &Input,
    is_late: &AtomicBool,
    replacement: Option<&Value>,
) -> Result<(), String> {
    if is_late.load(Ordering::SeqCst) {
        return Err(messages::failure("the decision came too late"));
    }
    match replacement {
        Some(data) => output::check_replacement(input, data),
        None => Ok(()),
    }
}

fn reply(input: &Input, setup: &Setup, decision: &Decision) -> Reply {
    let reason = decision.reason().unwrap_or_default();
    let replacement = decision.data();
    match decision.result() {
        Verdict::Allow => match replacement {
            Some(data) => Reply::Replace {
                data: data.clone(),
                notice: messages::replaced(input, decision),
            },
            None => Reply::Pass,
        },
        Verdict::Ask => match decision.approval() {
            Some(approval) => Reply::Deny(messages::pending(input, setup, reason, approval)),
            None => Reply::Ask {
                reason: messages::question(reason),
                arguments: replacement.and_then(|call| call.get("arguments")).cloned(),
            },
        },
        Verdict::Deny => Reply::Deny(messages::denied(input, decision)),
    }
}
