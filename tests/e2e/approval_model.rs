//! Approvals agree with a simple model over random sequences of asking, answering, revoking, expiring and reopening.

use std::collections::HashMap;
use std::time::Duration;

use callward::{Answer, Cause, Event, Remember, Turn};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::*;

const ASK_TIMEOUT: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Call {
    session: u8,
    tool: u8,
    arguments: u8,
    id: u8,
}

#[derive(Clone, Debug)]
enum Step {
    Ask {
        call: Call,
        interactive: bool,
    },
    /// `back` counts from the newest approval ever made. Answering one again reverses it.
    Answer {
        back: usize,
        yes: bool,
        remember: Option<(Remember, Option<u64>)>,
    },
    Revoke {
        back: usize,
    },
    Wait(u64),
    Reopen,
}

struct Approval {
    call: Call,
    answer: Option<bool>,
    expires: u64,
    is_gone: bool,
}

struct Memory {
    yes: bool,
    from: usize,
    until: u64,
}

#[derive(Default)]
struct Model {
    now: u64,
    approvals: Vec<Approval>,
    /// By session, tool, and arguments or none.
    memories: HashMap<(u8, u8, Option<u8>), Memory>,
}

impl Model {
    /// The cause, and for an ASK the number of its approval.
    fn ask(&mut self, call: Call, interactive: bool) -> (Cause, Option<usize>) {
        let own = self.approvals.iter().position(|approval| approval.call == call && !approval.is_gone);
        let is_expired = own.is_some_and(|own| self.is_expired(own));
        let scopes = [Some(call.arguments), None].map(|scope| self.memories.get(&(call.session, call.tool, scope)));
        let remembered =
            scopes.into_iter().flatten().filter(|memory| self.now < memory.until).map(|memory| memory.yes).min();
        let cause = match own.filter(|_| !is_expired).and_then(|own| self.approvals[own].answer).or(remembered) {
            Some(false) => return (Cause::Rejected, None),
            Some(true) => Cause::Approved,
            None if is_expired => Cause::ApprovalExpired,
            None if !interactive => return (Cause::NoApprover, None),
            None if own.is_some() => return (Cause::Policy, own),
            None => {
                self.approvals.push(Approval { call, answer: None, expires: self.now + ASK_TIMEOUT, is_gone: false });
                return (Cause::Policy, Some(self.approvals.len() - 1));
            }
        };
        own.into_iter().for_each(|own| self.approvals[own].is_gone = true);
        (cause, None)
    }

    fn is_expired(&self, number: usize) -> bool {
        self.approvals[number].answer != Some(false) && self.now >= self.approvals[number].expires
    }

    fn answer(&mut self, number: usize, yes: bool, remember: Option<(Remember, Option<u64>)>) -> bool {
        if self.approvals[number].is_gone || self.is_expired(number) {
            return false;
        }
        let approval = &mut self.approvals[number];
        approval.answer = Some(yes);
        if yes && self.now >= approval.expires {
            approval.expires = self.now + ASK_TIMEOUT;
        }
        if let Some((scope, lasting)) = remember {
            let Call { session, tool, arguments, .. } = approval.call;
            let memory = Memory { yes, from: number, until: lasting.map_or(u64::MAX, |time| self.now + time) };
            self.memories.insert((session, tool, (scope == Remember::Arguments).then_some(arguments)), memory);
        }
        true
    }

    fn revoke(&mut self, number: usize) -> bool {
        let forgotten =
            self.memories.extract_if(|_, memory| memory.from == number).filter(|(_, m)| self.now < m.until).count();
        !std::mem::replace(&mut self.approvals[number].is_gone, true) || forgotten > 0
    }
}

fn step() -> impl Strategy<Value = Step> {
    let rarely = || prop::bool::weighted(0.2).prop_map(u8::from);
    let call = (rarely(), rarely(), 0..2_u8, 0..2_u8).prop_map(|(session, tool, arguments, id)| Call {
        session,
        tool,
        arguments,
        id,
    });
    let remember = (prop_oneof![Just(Remember::Arguments), Just(Remember::Tool)], prop::option::of(1..150_u64));
    prop_oneof![
        10 => (call, prop::bool::weighted(0.9)).prop_map(|(call, interactive)| Step::Ask { call, interactive }),
        6 => (0..4_usize, any::<bool>(), prop::option::weighted(0.4, remember))
            .prop_map(|(back, yes, remember)| Step::Answer { back, yes, remember }),
        2 => (0..4_usize).prop_map(|back| Step::Revoke { back }),
        2 => prop_oneof![Just(50), 1..120_u64].prop_map(Step::Wait),
        1 => Just(Step::Reopen),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_host_agrees_with_the_model(steps in prop::collection::vec(step(), 20..60)) {
        let scratch = policies(&[("a.cel", ASK), ("callward.toml", &format!("ask_timeout = '{ASK_TIMEOUT}s'"))]);
        let clock = StillClock::default();
        let open = || scratch.host_on(&scratch.store().with_clock(clock.clone()));
        let (mut host, mut model, mut ids) = (open(), Model::default(), Vec::<String>::new());
        for step in steps {
            match step {
                Step::Ask { call, interactive } => {
                    let turn = Turn::interactive(&call.session.to_string()).with("interactive", json!(interactive));
                    let event = Event::tool_call(&turn, &call.tool.to_string(), json!({"n": call.arguments}));
                    let decision = host.evaluate(&event.with_call_id(&call.id.to_string()));
                    let id = decision.approval().map(|approval| approval.id().to_owned());
                    ids.extend(id.clone().filter(|id| !ids.contains(id)));
                    let number = ids.iter().position(|known| Some(known) == id.as_ref());
                    prop_assert_eq!((decision.cause(), number), model.ask(call, interactive));
                    prop_assert_eq!(decision.is_allowed(), decision.cause() == Cause::Approved);
                }
                Step::Answer { back, yes, remember } => {
                    let Some(number) = ids.len().checked_sub(back + 1) else { continue };
                    let mut answer = if yes { Answer::approve() } else { Answer::reject() };
                    if let Some((scope, lasting)) = remember {
                        answer = lasting.map(Duration::from_secs).into_iter().fold(answer.remember(scope), Answer::lasting);
                    }
                    prop_assert_eq!(host.store().answer(&ids[number], &answer).is_ok(), model.answer(number, yes, remember));
                }
                Step::Revoke { back } => {
                    let Some(number) = ids.len().checked_sub(back + 1) else { continue };
                    prop_assert_eq!(host.store().revoke(&ids[number], None).is_ok(), model.revoke(number));
                }
                Step::Wait(seconds) => {
                    clock.advance(seconds);
                    model.now += seconds;
                }
                Step::Reopen => {
                    drop(host);
                    host = open();
                }
            }
        }
    }
}
