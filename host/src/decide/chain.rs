//! Runs the policies in order, each on the payload that those before it left.

use std::sync::Arc;

use super::step::{Pass, Step};
use crate::event::Payload;
use crate::fault::Fault;
use crate::folder::Policy;
use crate::sandbox::{Deadline, Reply};
use crate::state::Changes;
use crate::verdict::Verdict;
use crate::view::{PolicyView, Spelling, View};

pub(super) struct Chain {
    /// In name order, with a policy's second pass after its first, and the monitors last.
    pub(super) steps: Vec<Step>,
    pub(super) view: Arc<View>,
}

impl Chain {
    /// Moves the deadline on by the time that the monitors take, which must not count.
    pub(super) fn run(policies: &[&Policy], view: View, deadline: &mut Deadline) -> Self {
        let mut view = Arc::new(view);
        let (mut steps, mut saw_earlier) = (Vec::with_capacity(policies.len()), 0);
        let enforced = || policies.iter().copied().filter(|policy| !policy.is_monitor);
        for (place, policy) in enforced().enumerate() {
            let (step, replacement) = judge(policy, &view, deadline, Pass::First);
            steps.push(step);
            if let Some(payload) = replacement {
                (view, saw_earlier) = (Arc::new(view.with_payload(payload)), place);
            }
        }

        for (place, policy) in enforced().take(saw_earlier).enumerate() {
            steps
                .get_mut(2 * place)
                .into_iter()
                .for_each(|first| first.superseded = true);
            steps.insert(
                2 * place + 1,
                judge(policy, &view, deadline, Pass::Second).0,
            );
        }

        for policy in policies.iter().filter(|policy| policy.is_monitor) {
            let start = deadline.now();
            let own = Deadline {
                at: Deadline::none().at,
                ..deadline.clone()
            };
            steps.push(judge(policy, &view, &own, Pass::Monitor).0);
            deadline.at += deadline.now() - start;
            view.transaction.set_deadline(deadline.in_real_time());
        }
        Self { steps, view }
    }
}

/// A policy's step, and the payload if it changed it.
type Judgement = (Step, Option<Arc<Payload>>);

/// A rule may be written to either spelling of an argument. So where there are two, the judgement that does more counts.
fn judge(policy: &Policy, view: &Arc<View>, deadline: &Deadline, pass: Pass) -> Judgement {
    let usual = judge_with(Spelling::Catalogue, policy, view, deadline, pass);
    if view.payload.respelt.is_none() {
        return usual;
    }
    let other = judge_with(Spelling::Schema, policy, view, deadline, pass);
    let weight = |(step, _): &Judgement| {
        (
            step.verdict.filter(|verdict| *verdict != Verdict::Allow),
            step.replaced,
            step.changes.is_some(),
            step.verdict,
        )
    };
    if weight(&other) > weight(&usual) {
        other
    } else {
        usual
    }
}

fn judge_with(
    spelling: Spelling,
    policy: &Policy,
    view: &Arc<View>,
    deadline: &Deadline,
    pass: Pass,
) -> Judgement {
    let _span = tracing::debug_span!("policy", name = &*policy.owner.policy).entered();
    let policy_view =
        PolicyView::new(Arc::clone(view), policy.owner.clone()).with_spelling(spelling);
    let mut run = policy.sandbox.run(policy_view, deadline);
    let reply = std::mem::replace(&mut run.reply, Ok(Reply::default()));
    let lacked_facts =
        run.has_read_facts && view.known_facts().is_some_and(|facts| facts.is_cut_short);
    let mut step = Step::new(policy, pass, run);
    let mut replaced = None;
    let accepted = reply.and_then(|mut reply| {
        (step.verdict, step.rule, step.reason) =
            (reply.verdict, reply.rule.take(), reply.reason.take());
        step.named_rules = std::mem::take(&mut reply.rules);
        let ungranted = take_ungranted_labels(policy, &mut reply);
        step.changes = take_changes(policy, &mut reply);
        replaced = replacement(policy, view, &mut reply, pass)?;
        ungranted?;
        step.changes
            .iter()
            .try_for_each(|changes| changes.check(&view.transaction, &view.turn))
    });
    if let Err(fault) = accepted {
        // The host's failure, or the whole decision's lateness, is not the policy's to wave through.
        let is_own = !fault.is_of_host && deadline.check(deadline.now()).is_ok();
        let is_open = is_own && policy.fail_open.contains(&view.payload.phase);
        step.fail(fault, is_open);
        replaced = replaced.filter(|_| is_open);
        let has_had_effect = !view.payload.phase.is_before_the_effect();
        step.changes = step
            .changes
            .take()
            .filter(|_| has_had_effect)
            .map(Changes::salvaged);
    }
    step.replaced = replaced.is_some();
    if lacked_facts {
        step.ask_for_lack_of_facts();
    }
    (step, replaced)
}

fn replacement(
    policy: &Policy,
    view: &View,
    reply: &mut Reply,
    pass: Pass,
) -> Result<Option<Arc<Payload>>, Fault> {
    let Some(data) = reply
        .replacement
        .take()
        .filter(|_| reply.verdict != Some(Verdict::Deny))
    else {
        return Ok(None);
    };
    let payload = view
        .catalogue
        .canonical(Arc::new(view.payload.replaced(data)?))?;
    if payload.is_same(&view.payload) {
        Ok(None)
    } else if !policy.may_rewrite {
        Err(Fault::policy_error(
            "it replaced the payload, and its settings lack `rewrite = true`",
        ))
    } else if pass == Pass::Second {
        Err(Fault::policy_error(
            "it changed the payload again, after a later policy's replacement",
        ))
    } else {
        Ok(Some(payload))
    }
}

/// Takes out the labels that the policy may not set, and fails if there were any.
fn take_ungranted_labels(policy: &Policy, reply: &mut Reply) -> Result<(), Fault> {
    let Some(granted) = &policy.labels else {
        return Ok(());
    };
    match reply
        .labels
        .extract_if(.., |name, _| !granted.contains(name))
        .last()
    {
        Some((name, _)) => Err(Fault::policy_error(format!(
            "it set the label `{name}`, which is not in its setting `labels`"
        ))),
        None => Ok(()),
    }
}

fn take_changes(policy: &Policy, reply: &mut Reply) -> Option<Changes> {
    if policy.is_monitor {
        reply.labels.clear();
    }
    if reply.updates.is_empty() && reply.labels.is_empty() {
        return None;
    }
    Some(Changes::new(
        policy.owner.clone(),
        std::mem::take(&mut reply.updates),
        std::mem::take(&mut reply.labels),
    ))
}
