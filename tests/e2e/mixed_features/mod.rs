//! The host agrees with a simple model over seeded sequences that mix its features: several rules
//! and actors, secrets that the caller chooses, replacements, a catalogue with a schema, held
//! updates with a limit, a monitor, answering, revoking, expiring, reloading and reopening.

mod model;

use std::time::Duration;

use callward::{Answer, Event, Host, Remember, Turn};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;
use model::{
    ASK_TIMEOUT, Arguments, Asker, Call, MAX_AMOUNT, MAX_IN_WINDOW, Model, Remembering, WINDOW,
};

const LARGE: &str = "on = ['tool_call']
[[rules]]
name = 'large'
when = 'event.data.arguments.amount > 100'
result = 'ask'
";
const OUTSIDE: &str = "[[rules]]
name = 'outside'
when = 'event.data.arguments.?is_outside.orValue(false)'
result = 'ask'
";
/// The caller has a hand in this rule's name.
const TOPIC: &str = "event.data.arguments.topic == '' ? {} : {'result': 'ASK', 'rule': 'about ' + event.data.arguments.topic}";

fn folder() -> Scratch {
    let settings = format!(
        "ask_timeout = '{ASK_TIMEOUT}s'\n[tools.'*']\narguments = {{ is_outside = 'bool' }}"
    );
    let limit = format!(
        "builtin = 'limits'\nconfig.calls = [{{ max = {MAX_IN_WINDOW}, per = '{WINDOW}s' }}]"
    );
    let caps = format!(
        "cel.bind(given, event.data.arguments, given.amount <= {MAX_AMOUNT} ? {{}} : {{'result': 'ABSTAIN', 'data': {{
            'name': event.data.name,
            'arguments': given.transformMap(key, value, key == 'amount' ? {MAX_AMOUNT} : value)}}}})"
    );
    policies(&[
        ("callward.toml", &settings),
        ("limit.toml", &limit),
        ("rules.toml", &[LARGE, OUTSIDE].concat()),
        ("topic.cel", TOPIC),
        ("upper-bound.cel", &caps),
        (
            "watching.cel",
            "{'result': 'DENY', 'set_labels': {'seen': 'yes'}}",
        ),
        ("watching.toml", "mode = 'monitor'"),
    ])
}

#[derive(Clone, Debug)]
enum Step {
    Judge(Call, Asker),
    /// Each `back` counts from the newest call, or the newest approval ever made.
    JudgeAgain {
        back: usize,
        asker: Asker,
    },
    Confirm {
        back: usize,
    },
    Answer {
        back: usize,
        yes: bool,
        remembering: Option<Remembering>,
    },
    Revoke {
        back: usize,
    },
    Wait(u64),
    AddOrRemoveARule,
    Reopen,
}

fn step() -> impl Strategy<Value = Step> {
    let rarely = || prop::bool::weighted(0.15).prop_map(u8::from);
    let arguments = (
        select(&[5, 5, 200, 2000, 3000]),
        prop::bool::weighted(0.3),
        select(&["", "", "alpha", "gamma"]),
        select(&["unused", "large", "about alpha", "about gamma"]),
    )
        .prop_map(|(amount, is_outside, topic, password)| Arguments {
            amount,
            is_outside,
            topic,
            password,
        });
    let call = (rarely(), rarely(), rarely(), 0..3_u8, arguments).prop_map(
        |(session, actor, tool, id, arguments)| Call {
            session,
            actor,
            tool,
            id,
            arguments,
        },
    );
    let asker = || prop_oneof![6 => Just(Asker::Callward), 3 => Just(Asker::Runtime), 1 => Just(Asker::Nobody)];
    let remembering = (
        select(&[Remember::Arguments, Remember::Tool]),
        prop::option::of(1..150_u64),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(scope, lasting, all_sessions)| Remembering {
            scope,
            lasting,
            all_sessions,
        });
    prop_oneof![
        12 => (call, asker()).prop_map(|(call, asker)| Step::Judge(call, asker)),
        8 => (0..4_usize, asker()).prop_map(|(back, asker)| Step::JudgeAgain { back, asker }),
        4 => (0..6_usize).prop_map(|back| Step::Confirm { back }),
        7 => (0..3_usize, prop::bool::weighted(0.7), prop::option::weighted(0.5, remembering))
            .prop_map(|(back, yes, remembering)| Step::Answer { back, yes, remembering }),
        1 => (0..4_usize).prop_map(|back| Step::Revoke { back }),
        3 => prop_oneof![Just(50), 1..120_u64].prop_map(Step::Wait),
        1 => Just(Step::AddOrRemoveARule),
        1 => Just(Step::Reopen),
    ]
}

/// The schema spells one argument unlike the catalogue, and `variant` unlike either.
fn event(call: Call, asker: Asker, variant: usize) -> Event {
    let Arguments {
        amount,
        is_outside,
        topic,
        password,
    } = call.arguments;
    let mut arguments = json!({"amount": amount, "topic": topic, "password": password});
    match variant % 3 {
        0 => arguments["isOutside"] = json!(is_outside),
        1 => arguments["is_outside"] = json!(is_outside),
        _ => arguments["IS-OUTSIDE"] = json!(is_outside.to_string()),
    }
    let turn =
        Turn::interactive(&call.session.to_string()).with_actor(&format!("actor {}", call.actor));
    Event::tool_call(
        &turn.with("interactive", json!(asker != Asker::Nobody)),
        &call.tool.to_string(),
        arguments,
    )
    .with_call_id(&call.id.to_string())
    .with_input_schema(json!({"properties": {"isOutside": {"type": "boolean"}}}))
}

fn answer(yes: bool, remembering: Option<Remembering>) -> Answer {
    let mut answer = if yes {
        Answer::approve()
    } else {
        Answer::reject()
    };
    let Some(Remembering {
        scope,
        lasting,
        all_sessions,
    }) = remembering
    else {
        return answer;
    };
    if let Some(seconds) = lasting {
        answer = answer.lasting(Duration::from_secs(seconds));
    }
    if all_sessions {
        answer.remember(scope).in_all_sessions()
    } else {
        answer.remember(scope)
    }
}

struct Run {
    scratch: Scratch,
    clock: StillClock,
    host: Host,
    model: Model,
    calls: Vec<Call>,
    approvals: Vec<String>,
}

impl Run {
    fn new() -> Self {
        let scratch = folder();
        let clock = StillClock::default();
        let host = scratch.host_on(&scratch.store().with_clock(clock.clone()));
        Self {
            scratch,
            clock,
            host,
            model: Model::default(),
            calls: Vec::new(),
            approvals: Vec::new(),
        }
    }

    fn judge(&mut self, call: Call, asker: Asker) -> Result<(), TestCaseError> {
        let host = if asker == Asker::Runtime {
            self.host.with_runtime_asking()
        } else {
            self.host.clone()
        };
        let decision = host.evaluate(&event(call, asker, self.calls.len()));
        self.calls.push(call);
        let id = decision.approval().map(|approval| approval.id().to_owned());
        self.approvals
            .extend(id.clone().filter(|id| !self.approvals.contains(id)));
        let number = self
            .approvals
            .iter()
            .position(|known| Some(known) == id.as_ref());
        prop_assert_eq!(
            (decision.result(), decision.cause(), number),
            self.model.judge(call, asker)
        );
        if let Some(data) = decision.data() {
            prop_assert_eq!(
                &data["arguments"]["amount"],
                &json!(call.arguments.amount.min(MAX_AMOUNT))
            );
            prop_assert_eq!(
                &data["arguments"]["isOutside"],
                &json!(call.arguments.is_outside)
            );
        }
        Ok(())
    }

    fn step(&mut self, step: Step) -> Result<(), TestCaseError> {
        let call = |back| self.calls.iter().rev().nth(back).copied();
        let approval = |back: usize| self.approvals.len().checked_sub(back + 1);
        match step {
            Step::Judge(call, asker) => self.judge(call, asker)?,
            Step::JudgeAgain { back, asker } => {
                call(back).map_or(Ok(()), |call| self.judge(call, asker))?
            }
            Step::Confirm { back } => {
                let Some(call) = call(back) else {
                    return Ok(());
                };
                let result = event(call, Asker::Runtime, 0).result(json!("done"), false);
                prop_assert_eq!(
                    self.host.confirm(&result).unwrap(),
                    self.model.confirm(call)
                );
            }
            Step::Answer {
                back,
                yes,
                remembering,
            } => {
                let Some(number) = approval(back) else {
                    return Ok(());
                };
                let stored = self
                    .host
                    .store()
                    .answer(&self.approvals[number], &answer(yes, remembering));
                prop_assert_eq!(stored.is_ok(), self.model.answer(number, yes, remembering));
            }
            Step::Revoke { back } => {
                let Some(number) = approval(back) else {
                    return Ok(());
                };
                prop_assert_eq!(
                    self.host
                        .store()
                        .revoke(&self.approvals[number], None)
                        .is_ok(),
                    self.model.revoke(number)
                );
            }
            Step::Wait(seconds) => {
                self.clock.advance(seconds);
                self.model.now += seconds;
            }
            Step::AddOrRemoveARule => {
                self.model.lacks_outside_rule = !self.model.lacks_outside_rule;
                self.scratch.write(
                    "policies/rules.toml",
                    [
                        LARGE,
                        if self.model.lacks_outside_rule {
                            ""
                        } else {
                            OUTSIDE
                        },
                    ]
                    .concat(),
                );
                prop_assert!(self.host.reload().error().is_none());
            }
            Step::Reopen => {
                self.host = self
                    .scratch
                    .host_on(&self.scratch.store().with_clock(self.clock.clone()))
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 150, max_shrink_iters: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn the_host_agrees_with_the_model(steps in prop::collection::vec(step(), 1..120)) {
        let mut run = Run::new();
        for step in steps {
            run.step(step)?;
        }
    }
}
