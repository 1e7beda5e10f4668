//! Hosts that judge the same attempts with one store, as a runtime's two hooks do.

use callward::{Answer, ApprovalStatus, Event, Host, Remember, Store};
use serde_json::json;

use crate::support::*;

/// Two hosts, whose one policy each has this name and asks.
struct Pair {
    hosts: [Host; 2],
    store: Store,
    _folders: [Scratch; 2],
}

impl Pair {
    fn new(names: [&str; 2]) -> Self {
        let store = Store::memory();
        let folders = names.map(|name| policies(&[(name, ASK)]));
        Self {
            hosts: folders.each_ref().map(|folder| folder.host_on(&store)),
            store,
            _folders: folders,
        }
    }

    /// Has both judge an attempt, with `first` first. Returns whether the call runs.
    fn attempt(&self, id: &str, first: usize) -> bool {
        let event = attempt(id);
        let allowed =
            [first, 1 - first].map(|index| self.hosts[index].evaluate(&event).is_allowed());
        allowed == [true, true]
    }

    fn pending(&self) -> Vec<String> {
        let mut approvals = self.store.approvals().unwrap();
        approvals.retain(|approval| approval.status() == ApprovalStatus::Pending);
        approvals
            .iter()
            .map(|approval| approval.id().to_owned())
            .collect()
    }

    #[track_caller]
    fn answer_the_one(&self, answer: &Answer) {
        let [id] = &self.pending()[..] else {
            panic!("{:?}", self.pending());
        };
        self.store.answer(id, answer).unwrap();
    }
}

fn attempt(id: &str) -> Event {
    call("deploy", json!({})).with_attempt_id(id)
}

#[test]
fn one_yes_lets_one_attempt_through_both_whatever_their_rules_and_their_order() {
    for names in [["a.cel", "a.cel"], ["a.cel", "b.cel"]] {
        for first in [0, 1] {
            let pair = Pair::new(names);
            assert!(!pair.attempt("1", 0));
            assert!(!pair.attempt("2", first));
            pair.answer_the_one(&Answer::approve());
            assert!(pair.attempt("3", first));
            assert!(!pair.attempt("3", first));
            assert!(!pair.attempt("4", first));
        }
    }
}

#[test]
fn a_yes_that_one_has_used_is_no_yes_to_another_attempt_in_the_other() {
    let pair = Pair::new(["a.cel", "a.cel"]);
    pair.attempt("1", 0);
    pair.answer_the_one(&Answer::approve());
    assert!(pair.hosts[0].evaluate(&attempt("2")).is_allowed());
    assert!(!pair.hosts[1].evaluate(&attempt("3")).is_allowed());
}

#[test]
fn they_do_not_take_turns_to_ask_when_only_one_has_a_yes() {
    for first in [0, 1] {
        let pair = Pair::new(["a.cel", "b.cel"]);
        ask(&pair.hosts[0], &attempt("1"));
        pair.answer_the_one(&Answer::approve());
        assert!(!pair.attempt("2", first));
        pair.answer_the_one(&Answer::approve());
        assert!(pair.attempt("3", first));
    }
}

#[test]
fn one_that_remembers_a_yes_leaves_the_others_question_open() {
    let pair = Pair::new(["a.cel", "b.cel"]);
    ask(&pair.hosts[0], &attempt("1"));
    pair.answer_the_one(&Answer::approve().remember(Remember::Tool));
    assert!(pair.hosts[0].evaluate(&attempt("2")).is_allowed());
    assert!(!pair.attempt("3", 1));
    pair.answer_the_one(&Answer::approve());
    assert!(pair.attempt("4", 0));
}

#[test]
fn hosts_in_two_partitions_each_count_a_call_once() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let store = Store::memory();
    let hosts = ["", "project"].map(|name| {
        scratch
            .builder()
            .store(store.clone())
            .partition(name)
            .load()
            .unwrap()
    });
    let is_allowed = |_| {
        hosts
            .iter()
            .all(|host| host.evaluate(&attempt("")).is_allowed())
    };
    assert_eq!([1, 2, 3, 4].map(is_allowed), [true, true, true, false]);
}
