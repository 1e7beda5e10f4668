//! Joins a [`Policy`] to the WIT world. Only [`export_policy!`](crate::export_policy) uses it.

use std::any::Any;
use std::cell::OnceCell;
use std::marker::PhantomData;

use crate::config::{self, Problem};
use crate::{Action, Event, JsonKind, Outcome, Phase, Policy, Tool, Turn, Verdict};

#[allow(unsafe_code, clippy::all, clippy::restriction)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "policy", pub_export_macro: true });
}

pub(crate) use bindings::callward::policy::host;
use bindings::callward::policy::types as wit;

thread_local! {
    static CONFIGURED: OnceCell<Box<dyn Any>> = const { OnceCell::new() };
}

/// The exports of policy `P`.
pub struct Exported<P>(PhantomData<P>);

impl<P: Policy> bindings::exports::callward::policy::guard::Guest for Exported<P> {
    fn describe() -> wit::Description {
        let phases = P::PHASES.iter().map(|&phase| phase.into()).collect();
        wit::Description {
            name: P::NAME.to_owned(),
            version: P::VERSION.to_owned(),
            phases,
        }
    }

    fn configure(json: String, phases: Vec<wit::Phase>) -> Result<Vec<String>, Vec<wit::Problem>> {
        std::panic::set_hook(Box::new(|panic| {
            host::abort(&panic.to_string().replacen('\n', " ", 1))
        }));
        let phases: Vec<_> = phases.into_iter().map(Phase::from).collect();
        let policy = config::parse(&json)
            .and_then(|config| P::configure(config, &phases))
            .map_err(|error| error.0.into_iter().map(Into::into).collect::<Vec<_>>())?;
        let rules = policy.rules();
        CONFIGURED.with(|cell| drop(cell.set(Box::new(policy))));
        Ok(rules)
    }

    fn evaluate(wit::Event { phase, turn, tool }: wit::Event) -> Result<wit::Verdict, String> {
        let wit::Turn {
            session,
            id,
            agents,
            interactive,
            background,
        } = turn;
        let event = Event {
            phase: phase.into(),
            turn: Turn {
                session,
                id,
                agents,
                interactive,
                background,
            },
            tool: tool.map(|wit::Tool { name, server }| Tool { name, server }),
            sample: None,
        };
        CONFIGURED.with(|cell| {
            let policy: &P = cell
                .get()
                .and_then(|any| any.downcast_ref())
                .ok_or("the policy is not configured")?;
            let verdict = policy.evaluate(&event).map_err(|error| error.to_string())?;
            for (name, reason) in &verdict.rules {
                host::name_rule(name, reason.as_deref());
            }
            Ok(verdict.into())
        })
    }
}

impl From<Verdict> for wit::Verdict {
    fn from(verdict: Verdict) -> Self {
        let updates = verdict
            .state_updates
            .into_iter()
            .map(|update| wit::StateUpdate {
                key: update.key,
                action: update.action.into(),
                value: update.value.to_string(),
            });
        Self {
            outcome: verdict.outcome.into(),
            reason: verdict.reason,
            rule: verdict.rule,
            replacement: verdict.replacement.map(|data| data.to_string()),
            state_updates: updates.collect(),
            labels: verdict
                .labels
                .into_iter()
                .map(|(name, value)| wit::Label { name, value })
                .collect(),
        }
    }
}

impl From<Problem> for wit::Problem {
    fn from(
        Problem {
            message,
            pointer,
            span,
            help,
        }: Problem,
    ) -> Self {
        let span = span.map(|bytes| wit::Span {
            start: bytes.start as u32,
            end: bytes.end as u32,
        });
        Self {
            message,
            pointer,
            span,
            help,
        }
    }
}

/// Converts both ways between an enum and its twin in the WIT.
macro_rules! twins {
    ($name:ident: $($variant:ident),*) => {
        impl From<$name> for wit::$name {
            fn from(value: $name) -> Self {
                match value { $($name::$variant => Self::$variant),* }
            }
        }
        impl From<wit::$name> for $name {
            fn from(value: wit::$name) -> Self {
                match value { $(wit::$name::$variant => Self::$variant),* }
            }
        }
    };
}

twins!(Phase: Request, LlmRequest, ToolCall, ToolResult, LlmResponse, Response);
twins!(Outcome: Abstain, Allow, Ask, Deny);
twins!(Action: Set, Increment, Delete, Append);
twins!(JsonKind: Null, Boolean, Number, Text, Array, Object);
