//! Runs one policy, and checks its reply against what its settings permit.

use std::sync::Arc;

use super::judgement::{Cost, Judgement, Pass};
use crate::deadline::Deadline;
use crate::event::Payload;
use crate::event::json::Data;
use crate::fault::Fault;
use crate::folder::Policy;
use crate::sandbox::Reply;
use crate::state::{Changes, Owner};
use crate::verdict::Verdict;
use crate::view::{Spelling, View};

/// A payload that a policy put in the place of the one that it saw.
type Replacement = Option<Arc<Payload>>;

/// Runs a policy on a view.
///
/// The catalogue and the tool's schema may have two names for one argument, and a rule may be
/// written to either. The policy then runs once with each, and the judgement that does more counts.
pub(super) fn judge<'a>(
    policy: &'a Policy,
    view: &Arc<View>,
    deadline: &Deadline,
    pass: Pass,
) -> (Judgement<'a>, Replacement) {
    let usual = judge_with(Spelling::Catalogue, policy, view, deadline, pass);
    if view.payload.respelt.is_none() {
        return usual;
    }
    let other = judge_with(Spelling::Schema, policy, view, deadline, pass);
    if weight(&other.0) > weight(&usual.0) {
        other
    } else {
        usual
    }
}

/// Orders judgements: a DENY, an ASK, a replacement, updates, an ALLOW, and last an abstention.
fn weight(judgement: &Judgement) -> impl Ord + use<> {
    let objection = judgement
        .verdict
        .filter(|verdict| *verdict != Verdict::Allow);
    (
        objection,
        judgement.has_replaced,
        judgement.changes.is_some(),
        judgement.verdict,
    )
}

fn judge_with<'a>(
    spelling: Spelling,
    policy: &'a Policy,
    view: &Arc<View>,
    deadline: &Deadline,
    pass: Pass,
) -> (Judgement<'a>, Replacement) {
    let _span = tracing::debug_span!("policy", name = &*policy.owner.policy).entered();
    let policy_view = match policy.view(view, spelling) {
        Ok(policy_view) => policy_view,
        Err(fault) => {
            let mut judgement = Judgement::abstention(policy, pass, Cost::default(), String::new());
            judgement.refuse_event(&fault);
            return (judgement, None);
        }
    };
    let owner = policy_view.owner.clone();
    let run = policy.sandbox.run(policy_view, deadline);
    let cost = Cost {
        fuel: run.fuel,
        fuel_budget: run.fuel_budget,
        time: run.time,
    };
    let mut check = ReplyCheck {
        judgement: Judgement::abstention(policy, pass, cost, run.output),
        replacement: None,
        view,
    };
    if let Err(fault) = run.reply.and_then(|reply| check.accept(reply, owner)) {
        check.fail(fault, deadline);
    }

    let mut judgement = check.judgement;
    judgement.has_replaced = check.replacement.is_some();
    if let Some(facts) = view.known_facts().filter(|_| run.has_read_facts) {
        judgement.has_lacked_facts = facts.is_of_undescribed_tool;
        if facts.is_cut_short {
            judgement.ask_for_lack_of_facts();
        }
    }
    (judgement, check.replacement)
}

/// A judgement, while the policy's reply is being checked.
struct ReplyCheck<'a, 'v> {
    judgement: Judgement<'a>,
    replacement: Replacement,
    view: &'v View,
}

impl ReplyCheck<'_, '_> {
    /// Takes in each part of the reply, and fails at the first that is not permitted.
    ///
    /// What was taken in by then stays, for [`fail`](Self::fail) to keep or to drop.
    fn accept(&mut self, reply: Reply, owner: Owner) -> Result<(), Fault> {
        let policy = self.judgement.policy;
        self.judgement.verdict = reply.verdict;
        self.judgement.rule = reply.rule;
        self.judgement.reason = reply.reason;
        self.judgement.named_rules = reply.rules;

        let mut labels = reply.labels;
        let ungranted = labels
            .extract_if(.., |name, _| !may_set(policy, name))
            .last();
        if policy.is_monitor {
            // Other policies read labels, so a monitor's would change their verdicts.
            labels.clear();
        }
        if !reply.updates.is_empty() || !labels.is_empty() {
            let changes = Changes::new(owner, reply.updates, labels);
            let now = self.view.transaction.now;
            self.judgement.changes = Some(changes.lasting(policy.keeping.ttl, now));
        }

        if let Some(data) = reply.replacement
            && reply.verdict != Some(Verdict::Deny)
        {
            self.replacement = self.checked_replacement(data)?;
        }
        if let Some((name, _)) = ungranted {
            let message =
                format!("it set the label `{name}`, which is not in its setting `labels`");
            return Err(Fault::policy_error(message));
        }
        if let Some(changes) = &self.judgement.changes {
            changes.check(&self.view.transaction, &self.view.turn)?;
        }
        Ok(())
    }

    /// The canonical payload with this data, or `None` if that is what the policy saw.
    fn checked_replacement(&self, data: Data) -> Result<Replacement, Fault> {
        let replaced = self.view.payload.replaced(data)?;
        let payload = self.view.catalogue.canonical(Arc::new(replaced))?;
        if payload.is_same(&self.view.payload) {
            return Ok(None);
        }
        if !self.judgement.policy.may_rewrite {
            let message = "it replaced the payload, and its settings lack `rewrite = true`";
            return Err(Fault::policy_error(message));
        }
        if self.judgement.pass == Pass::Second {
            let message = "it changed the payload again, after a later policy's replacement";
            return Err(Fault::policy_error(message));
        }
        Ok(Some(payload))
    }

    /// Turns the policy's fault into its verdict.
    fn fail(&mut self, fault: Fault, deadline: &Deadline) {
        let phase = self.view.payload.phase;
        // `fail_open` covers neither a failure of the host nor a whole decision that is late.
        let is_own_fault = !fault.is_of_host && deadline.check(deadline.now()).is_ok();
        if is_own_fault && self.judgement.policy.fail_open.contains(&phase) {
            self.judgement.fail_open(&fault);
        } else {
            self.judgement.fail_closed(&fault);
            self.replacement = None;
        }

        // Once the step has had its effect, state must note as much of it as it can.
        let changes = self.judgement.changes.take();
        if !phase.is_before_the_effect() {
            self.judgement.changes = changes.map(Changes::salvaged);
        }
    }
}

fn may_set(policy: &Policy, label: &String) -> bool {
    match &policy.labels {
        Some(granted) => granted.contains(label),
        None => true,
    }
}
