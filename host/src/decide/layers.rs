//! Runs each of a host's folders, so that a later one can only tighten what those before it decide.
//!
//! Each folder reaches its verdict as it would alone, on the payload that those before it left. If
//! a later folder changes the payload, it judges the final one too. Every such verdict counts.

use std::cmp::Reverse;
use std::iter;
use std::sync::Arc;

use super::chain::Chain;
use super::combine::{self, Combined};
use super::judgement::Judgement;
use super::plan::Plan;
use super::view_of;
use crate::event::Event;
use crate::fault::Fault;
use crate::folder::Folder;
use crate::state::{Changes, Updates};
use crate::store::Transaction;
use crate::verdict::Verdict;
use crate::view::View;

/// What all the folders made of an event.
pub(super) struct Layers<'a> {
    first: Chain<'a>,
    later: Vec<Chain<'a>>,
    /// The folders that judged again, because the payload changed after them.
    again: Vec<Chain<'a>>,
    /// The event with its final payload, as the first folder sees it.
    pub(super) view: Arc<View>,
    /// Why a folder could not follow what a later one made of the payload. The event is then denied.
    pub(super) fault: Option<Fault>,
}

impl<'a> Layers<'a> {
    pub(super) fn run(plan: &Plan<'a>, event: &Event, transaction: &Arc<Transaction>) -> Self {
        let view = view_of(plan.first.folder, event, &plan.payload, transaction);
        let first = Chain::run(&plan.first, view);
        let mut layers = Self {
            view: Arc::clone(&first.view),
            first,
            later: Vec::new(),
            again: Vec::new(),
            fault: None,
        };
        if !plan.later.is_empty() {
            layers.fault = layers.run_later(plan, event, transaction).err();
        }
        layers
    }

    fn run_later(
        &mut self,
        plan: &Plan<'a>,
        event: &Event,
        transaction: &Arc<Transaction>,
    ) -> Result<(), Fault> {
        let mut payload = Arc::clone(&self.view.payload);
        for selection in &plan.later {
            let own = selection.folder.settings.catalogue.canonical(payload)?;
            let view = view_of(selection.folder, event, &own, transaction);
            let chain = Chain::run(selection, view);
            payload = Arc::clone(&chain.view.payload);
            self.later.push(chain);
        }
        // Where catalogues disagree on a spelling or a type, the tool gets the earliest folder's.
        for selection in plan.selections().rev() {
            payload = selection.folder.settings.catalogue.canonical(payload)?;
        }

        let chains = iter::once(&self.first).chain(&self.later);
        for (selection, chain) in plan.selections().zip(chains) {
            let catalogue = &selection.folder.settings.catalogue;
            let own = catalogue.canonical(Arc::clone(&payload))?;
            if own.is_same(&chain.view.payload) {
                continue;
            }
            let view = view_of(selection.folder, event, &own, transaction);
            let again = Chain::run_again(selection, view);
            if selection.folder.layer.is_first() {
                self.view = Arc::clone(&again.view);
            }
            let agreement = check_agreement(chain, &again);
            self.again.push(again);
            agreement?;
        }
        Ok(())
    }

    /// In the order that they ran.
    pub(super) fn chains(&self) -> impl Iterator<Item = &Chain<'a>> {
        iter::once(&self.first)
            .chain(&self.later)
            .chain(&self.again)
    }

    /// The strictest of the folders' verdicts, and the first folder that has it.
    pub(super) fn strictest(&self) -> (Combined<'_>, &'a Folder) {
        let verdicts = self.chains().map(|chain| (chain.combined(), chain.folder));
        verdicts
            .min_by_key(|(combined, _)| Reverse(combined.verdict()))
            .unwrap_or((Combined::Default(Verdict::Deny), self.first.folder))
    }

    /// Each payload that a folder asks about and that a later one has replaced.
    pub(super) fn replaced_views(&self) -> impl Iterator<Item = View> {
        let chains = iter::once(&self.first).chain(&self.later);
        chains
            .take(self.later.len())
            .filter(|chain| chain.combined().verdict() == Verdict::Ask)
            .filter(|chain| !chain.view.payload.is_same(&self.view.payload))
            .map(|chain| self.view.with_payload(Arc::clone(&chain.view.payload)))
    }

    /// The updates that go with this result.
    ///
    /// A folder always keeps what it made of its own payload, as it would alone. Of a step that is
    /// still to come it notes the final payload too, since that will run. A replaced result is not
    /// what happened, and so changes nothing.
    pub(super) fn updates(&self, result: Verdict) -> Updates {
        let phase = self.view.payload.phase;
        let of_chain = |chain: &Chain| combine::updates(&chain.judgements, result, phase).0;
        let mut all: Vec<Changes> = of_chain(&self.first);
        all.extend(self.later.iter().flat_map(of_chain));
        if !phase.is_before_the_effect() {
            return Updates(all);
        }
        for second in self.again.iter().flat_map(of_chain) {
            match all.iter_mut().find(|first| first.owner == second.owner) {
                Some(first) => first.absorb(second),
                None => all.push(second),
            }
        }
        Updates(all)
    }

    pub(super) fn judgements(&self) -> impl Iterator<Item = &Judgement<'a>> {
        self.chains().flat_map(|chain| &chain.judgements)
    }

    pub(super) fn into_judgements(self) -> impl Iterator<Item = Judgement<'a>> {
        let chains = iter::once(self.first).chain(self.later).chain(self.again);
        chains.flat_map(|chain| chain.judgements)
    }
}

/// Fails if a folder's updates for its own payload and for the final one cannot both be made.
fn check_agreement(own: &Chain, again: &Chain) -> Result<(), Fault> {
    let phase = own.view.payload.phase;
    if !phase.is_before_the_effect() {
        return Ok(());
    }
    let updates = |chain: &Chain| combine::updates(&chain.judgements, Verdict::Allow, phase).0;
    let later = updates(again);
    for first in updates(own) {
        let mut rivals = later.iter().filter(|second| second.owner == first.owner);
        rivals.try_for_each(|second| first.check_agreement(second))?;
    }
    Ok(())
}
