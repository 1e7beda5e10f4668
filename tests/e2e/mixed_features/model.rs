//! What the host should do, with no digests, masking, sandbox or store.

use std::collections::{BTreeSet, HashMap};

use callward::{Cause, Remember, Verdict};

pub(super) const ASK_TIMEOUT: u64 = 100;
pub(super) const WINDOW: u64 = 60;
pub(super) const MAX_IN_WINDOW: usize = 4;
pub(super) const MAX_AMOUNT: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub(super) session: u8,
    pub(super) actor: u8,
    pub(super) tool: u8,
    pub(super) id: u8,
    pub(super) arguments: Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Arguments {
    pub(super) amount: u32,
    pub(super) is_outside: bool,
    pub(super) topic: &'static str,
    pub(super) password: &'static str,
}

/// Who can answer a question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Asker {
    Callward,
    Runtime,
    Nobody,
}

/// The result, the cause, and the number of the pending approval.
pub(super) type Decided = (Verdict, Cause, Option<usize>);

struct Approval {
    call: Call,
    rules: BTreeSet<String>,
    answer: Option<bool>,
    expires: u64,
    is_gone: bool,
}

/// What a remembered answer is about. A session of `None` is all of the actor's, and no arguments
/// are the whole tool.
#[derive(PartialEq, Eq, Hash)]
struct Subject {
    session: Option<u8>,
    actor: u8,
    tool: u8,
    arguments: Option<Arguments>,
    rule: String,
}

struct Memory {
    yes: bool,
    from: usize,
    until: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Remembering {
    pub(super) scope: Remember,
    pub(super) lasting: Option<u64>,
    pub(super) all_sessions: bool,
}

#[derive(Default)]
pub(super) struct Model {
    pub(super) now: u64,
    pub(super) lacks_outside_rule: bool,
    approvals: Vec<Approval>,
    memories: HashMap<Subject, Memory>,
    /// When each session's latest calls went ahead, the latest first.
    ran: HashMap<u8, Vec<u64>>,
    /// By session, tool and call id: when the runtime asked, and what had run by then.
    held: HashMap<(u8, u8, u8), (u64, Vec<u64>)>,
}

impl Model {
    pub(super) fn judge(&mut self, mut call: Call, asker: Asker) -> Decided {
        call.arguments.amount = call.arguments.amount.min(MAX_AMOUNT);
        let ran = self.ran.entry(call.session).or_default().clone();
        if ran.iter().filter(|time| self.now - **time < WINDOW).count() >= MAX_IN_WINDOW {
            return (Verdict::Deny, Cause::Policy, None);
        }
        let decided = self.settle(call, asker);
        if decided.0 == Verdict::Allow {
            self.count(call.session, self.now);
        }
        let key = (call.session, call.tool, call.id);
        match (asker, decided.0) {
            (Asker::Runtime, Verdict::Ask) => drop(self.held.insert(key, (self.now, ran))),
            (Asker::Runtime, _) => drop(self.held.remove(&key)),
            _ => {}
        }
        decided
    }

    /// The call counts, and takes nothing away from what has been counted since it was asked about.
    pub(super) fn confirm(&mut self, call: Call) -> bool {
        let Some((asked_at, ran)) = self.held.remove(&(call.session, call.tool, call.id)) else {
            return false;
        };
        self.count(
            call.session,
            if self.ran[&call.session] == ran {
                asked_at
            } else {
                self.now
            },
        );
        true
    }

    fn count(&mut self, session: u8, now: u64) {
        let ran = self.ran.entry(session).or_default();
        ran.retain(|time| now - *time < WINDOW);
        ran.insert(0, now);
        ran.truncate(MAX_IN_WINDOW);
    }

    fn rules(&self, arguments: Arguments) -> BTreeSet<String> {
        let rules = [
            (arguments.amount > 100, "large".to_owned()),
            (
                arguments.is_outside && !self.lacks_outside_rule,
                "outside".to_owned(),
            ),
            (
                !arguments.topic.is_empty(),
                format!("about {}", arguments.topic),
            ),
        ];
        rules
            .into_iter()
            .filter(|(asks, _)| *asks)
            .map(|(_, rule)| rule)
            .collect()
    }

    fn settle(&mut self, call: Call, asker: Asker) -> Decided {
        let rules = self.rules(call.arguments);
        if rules.is_empty() {
            return (Verdict::Allow, Cause::Default, None);
        }
        let is_own = |number: &usize| {
            self.approvals[*number].call == call && !self.approvals[*number].is_gone
        };
        let own: Vec<_> = (0..self.approvals.len()).filter(is_own).collect();
        let (expired, live): (Vec<usize>, Vec<usize>) =
            own.iter().partition(|number| self.is_expired(**number));
        let answer = |rule: &String| {
            let about_it = live
                .iter()
                .map(|number| &self.approvals[*number])
                .filter(|one| one.rules.contains(rule));
            about_it
                .filter_map(|one| one.answer)
                .min()
                .or_else(|| self.remembered(call, rule))
        };
        if rules.iter().any(|rule| answer(rule) == Some(false)) {
            return (Verdict::Deny, Cause::Rejected, None);
        }
        let open: BTreeSet<_> = rules
            .iter()
            .filter(|rule| answer(rule).is_none())
            .cloned()
            .collect();
        let covers = |number: &usize| {
            self.approvals[*number].answer.is_none()
                && open.is_subset(&self.approvals[*number].rules)
        };
        let pending = live.iter().copied().find(covers);
        let closing = match asker {
            _ if open.is_empty() => (Verdict::Allow, Cause::Approved, None),
            _ if pending.is_none() && !expired.is_empty() => {
                (Verdict::Deny, Cause::ApprovalExpired, None)
            }
            Asker::Nobody => return (Verdict::Deny, Cause::NoApprover, None),
            Asker::Runtime => return (Verdict::Ask, Cause::Policy, None),
            Asker::Callward if pending.is_some() => return (Verdict::Ask, Cause::Policy, pending),
            Asker::Callward => {
                self.approvals.push(Approval {
                    call,
                    rules,
                    answer: None,
                    expires: self.now + ASK_TIMEOUT,
                    is_gone: false,
                });
                return (Verdict::Ask, Cause::Policy, Some(self.approvals.len() - 1));
            }
        };
        for number in own {
            self.approvals[number].is_gone = self.approvals[number].answer != Some(false);
        }
        closing
    }

    fn remembered(&self, call: Call, rule: &str) -> Option<bool> {
        let mut answers = Vec::new();
        for session in [Some(call.session), None] {
            for arguments in [Some(call.arguments), None] {
                let subject = Subject {
                    session,
                    actor: call.actor,
                    tool: call.tool,
                    arguments,
                    rule: rule.to_owned(),
                };
                answers.extend(
                    self.memories
                        .get(&subject)
                        .filter(|memory| self.now < memory.until)
                        .map(|memory| memory.yes),
                );
            }
        }
        answers.into_iter().min()
    }

    fn is_expired(&self, number: usize) -> bool {
        self.approvals[number].answer != Some(false) && self.now >= self.approvals[number].expires
    }

    pub(super) fn answer(
        &mut self,
        number: usize,
        yes: bool,
        remembering: Option<Remembering>,
    ) -> bool {
        if self.approvals[number].is_gone || self.is_expired(number) {
            return false;
        }
        let approval = &mut self.approvals[number];
        approval.answer = Some(yes);
        if yes && self.now >= approval.expires {
            approval.expires = self.now + ASK_TIMEOUT;
        }
        let Some(Remembering {
            scope,
            lasting,
            all_sessions,
        }) = remembering
        else {
            return true;
        };
        let Call {
            session,
            actor,
            tool,
            arguments,
            ..
        } = approval.call;
        for rule in &approval.rules {
            let session = (!all_sessions).then_some(session);
            let arguments = (scope == Remember::Arguments).then_some(arguments);
            let memory = Memory {
                yes,
                from: number,
                until: lasting.map_or(u64::MAX, |time| self.now + time),
            };
            self.memories.insert(
                Subject {
                    session,
                    actor,
                    tool,
                    arguments,
                    rule: rule.clone(),
                },
                memory,
            );
        }
        true
    }

    pub(super) fn revoke(&mut self, number: usize) -> bool {
        let forgotten = self.memories.extract_if(|_, memory| memory.from == number);
        let held_still = forgotten
            .filter(|(_, memory)| self.now < memory.until)
            .count();
        !std::mem::replace(&mut self.approvals[number].is_gone, true) || held_still > 0
    }
}
