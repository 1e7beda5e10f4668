//! Joins a [`Policy`] to the WIT world. Only [`export_policy!`](crate::export_policy) uses it.

use std::any::Any;
use std::cell::OnceCell;
use std::marker::PhantomData;
use std::panic::{self, PanicHookInfo};

use crate::Policy;
use crate::config::{self, ConfigError, Problem};
use crate::event::{Event, JsonKind, Phase, Tool, Turn};
use crate::verdict::{Action, Outcome, StateUpdate, Verdict};

/// The code that is generated from the WIT.
#[allow(unsafe_code, clippy::all, clippy::restriction)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "policy", pub_export_macro: true });
}

pub(crate) use bindings::callward::policy::host;
use bindings::callward::policy::types as wit;

thread_local! {
    /// This instance's policy. It is boxed because a static cannot be generic over its type.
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
        panic::set_hook(Box::new(report_panic));
        let phases: Vec<_> = phases.into_iter().map(Phase::from).collect();
        let config = config::parse(&json).map_err(into_problems)?;
        let policy = P::configure(config, &phases).map_err(into_problems)?;
        let rules = policy.rules();
        CONFIGURED.with(|cell| {
            cell.get_or_init(|| Box::new(policy));
        });
        Ok(rules)
    }

    fn evaluate(event: wit::Event) -> Result<wit::Verdict, String> {
        let event = Event::from_host(event);
        let verdict = CONFIGURED.with(|cell| {
            let Some(policy) = cell.get().and_then(|any| any.downcast_ref::<P>()) else {
                return Err("the policy is not configured".to_owned());
            };
            policy.evaluate(&event).map_err(|error| error.to_string())
        })?;
        // The WIT's verdict cannot gain a field, so these go to the host by a call.
        for (name, reason) in &verdict.rules {
            host::name_rule(name, reason.as_deref());
        }
        Ok(verdict.into())
    }
}

/// Makes a panic's location and message the reason of the denial, on one line.
fn report_panic(panic: &PanicHookInfo) {
    host::abort(&panic.to_string().replacen('\n', " ", 1));
}

fn into_problems(error: ConfigError) -> Vec<wit::Problem> {
    error.0.into_iter().map(wit::Problem::from).collect()
}

impl Event {
    fn from_host(event: wit::Event) -> Self {
        let turn = Turn {
            session: event.turn.session,
            id: event.turn.id,
            agents: event.turn.agents,
            interactive: event.turn.interactive,
            background: event.turn.background,
        };
        let tool = event.tool.map(|tool| Tool {
            name: tool.name,
            server: tool.server,
        });
        Self {
            phase: event.phase.into(),
            turn,
            tool,
            sample: None,
        }
    }
}

impl From<Verdict> for wit::Verdict {
    fn from(verdict: Verdict) -> Self {
        let to_label = |(name, value)| wit::Label { name, value };
        Self {
            outcome: verdict.outcome.into(),
            reason: verdict.reason,
            rule: verdict.rule,
            replacement: verdict.replacement.map(|data| data.to_string()),
            state_updates: verdict.state_updates.into_iter().map(Into::into).collect(),
            labels: verdict.labels.into_iter().map(to_label).collect(),
        }
    }
}

impl From<StateUpdate> for wit::StateUpdate {
    fn from(update: StateUpdate) -> Self {
        Self {
            key: update.key,
            action: update.action.into(),
            value: update.value.to_string(),
        }
    }
}

impl From<Problem> for wit::Problem {
    fn from(problem: Problem) -> Self {
        let span = problem.span.map(|bytes| wit::Span {
            start: bytes.start as u32,
            end: bytes.end as u32,
        });
        Self {
            message: problem.message,
            pointer: problem.pointer,
            span,
            help: problem.help,
        }
    }
}

/// Converts both ways between an enum and the one of the same name in the WIT.
macro_rules! convert_enum {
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

convert_enum!(Phase: Request, LlmRequest, ToolCall, ToolResult, LlmResponse, Response);
convert_enum!(Outcome: Abstain, Allow, Ask, Deny);
convert_enum!(Action: Set, Increment, Delete, Append);
convert_enum!(JsonKind: Null, Boolean, Number, Text, Array, Object);
