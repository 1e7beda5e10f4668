//! What the model and the person are told: that it was callward, what it did, and what to do next.

use callward::{Approval, Decision, Verdict};

use super::Setup;
use super::input::Input;
use super::runtime::EventKind;
use crate::io::terminal;
use crate::open;

pub(super) const CANNOT_REPLACE: &str =
    "A policy changed this, and the change cannot be passed on here.";
/// The most of an error's text that goes into the message for a block.
const MAX_FAILURE_CHARS: usize = 2000;

/// For a DENY.
pub(super) fn denied(input: &Input, decision: &Decision) -> String {
    let reason = sentence(decision.reason().unwrap_or_default());
    let details = format!("`callward log show {}`", decision.id());
    match input.kind {
        EventKind::ToolCall | EventKind::SkillCommand => format!(
            "callward denied this call. {reason} Do not try to get round this. \
             If it is needed, tell the user, who can see why with {details}."
        ),
        EventKind::ToolResult => format!(
            "The call ran, and callward withheld its result. {reason} \
             Go on without it, or tell the user, who can see why with {details}."
        ),
        EventKind::ToolFailure => unhidden(input, &changes(decision).unwrap_or(reason)),
        EventKind::Prompt | EventKind::Ignored => {
            format!("callward blocked this prompt. {reason} Change it, or see why with {details}.")
        }
    }
}

/// For an ASK that has left a pending approval.
pub(super) fn pending(input: &Input, setup: &Setup, reason: &str, approval: &Approval) -> String {
    let mut reason = sentence(reason);
    if let Some(caution) = input.runtime.enforcement.caution
        && approval.facts().pointer("/unknown/0").is_some()
    {
        reason = format!("{reason} {caution}");
    }
    let command = open::approving_command(approval.id(), setup.store.as_deref());
    let other_sessions =
        "That holds in this session. For another, add --remember arguments --all-sessions.";
    let advice = format!(
        "Ask the user to run `{command}`, and then repeat exactly the same step. {other_sessions}"
    );
    match input.kind {
        EventKind::ToolCall | EventKind::SkillCommand => {
            format!("callward stopped this call until it is approved. {reason} {advice}")
        }
        EventKind::ToolResult => format!(
            "The call ran, and callward withheld its result until that is approved. \
             {reason} {advice}"
        ),
        EventKind::ToolFailure => unhidden(input, &reason),
        EventKind::Prompt | EventKind::Ignored => format!(
            "callward stopped this prompt until it is approved. {reason} \
             Run `{command}`, and then send it again. {other_sessions}"
        ),
    }
}

/// For the runtime's own question to its user.
pub(super) fn question(reason: &str) -> String {
    format!("callward asks: {reason}")
}

/// For an ALLOW with other data. It is empty if the arguments were only made canonical.
pub(super) fn replaced(input: &Input, decision: &Decision) -> String {
    match (changes(decision), input.kind) {
        (None, _) => String::new(),
        (Some(why), EventKind::ToolCall) => {
            format!("callward changed this call's arguments. {why}")
        }
        (Some(why), _) => {
            format!("The call ran, so do not repeat it. callward changed its output. {why}")
        }
    }
}

/// For a prompt that attaches a file which could not be read just so by a tool.
pub(super) fn attachment(path: &str, decision: &Decision) -> String {
    let blocked = format!("callward blocked this prompt, since it attaches `{path}`");
    let reason = sentence(decision.reason().unwrap_or_default());
    let advice = "Name the file without attaching it, so that the agent reads it with a tool.";
    match decision.result() {
        Verdict::Allow => format!("{blocked}, which holds what a policy would change. {advice}"),
        Verdict::Ask => format!("{blocked}. {reason} {advice}"),
        Verdict::Deny => format!("{blocked}. {reason} Leave that file out."),
    }
}

/// For a block that comes from a failure of the hook, and not from a decision.
pub(super) fn failure(error: &str) -> String {
    let error = sentence(&terminal::clip(error.trim(), MAX_FAILURE_CHARS));
    format!(
        "callward could not judge this, so it is blocked: {error} \
         The user can run `callward status` to see what is wrong."
    )
}

/// For the output of a failed call, which the model has been given whatever was decided.
fn unhidden(input: &Input, reason: &str) -> String {
    format!(
        "callward would have hidden some or all of this output, but {} does not let it hide a \
         failure's. {reason} Do not use or repeat what is meant, and tell the user.",
        input.runtime.title
    )
}

/// Why the policies that replaced the payload did so, if any did.
fn changes(decision: &Decision) -> Option<String> {
    let mut reasons = Vec::new();
    for step in decision.steps() {
        if step.has_replaced() && !step.is_monitor() {
            reasons.push(match step.reason() {
                Some(reason) => sentence(reason),
                None => format!("The policy `{}` asks for that.", step.policy()),
            });
        }
    }
    (!reasons.is_empty()).then(|| reasons.join(" "))
}

/// A policy's words, with a full stop if they lack one.
fn sentence(text: &str) -> String {
    let text = text.trim();
    if text.ends_with(['.', '!', '?', '…']) {
        text.to_owned()
    } else {
        format!("{text}.")
    }
}
