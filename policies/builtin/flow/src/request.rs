//! Remembers what a person wrote: its words, its links and their hosts.

use std::collections::{BTreeSet, VecDeque};

use callward_policy::{Error, Event};

use crate::config::{HOST, URL};
use crate::link::{self, Link};
use crate::memory::{Claim, Memory, ORDERED_WORDS, Shelf};
use crate::{secret, text};

/// More than the shelves hold, so that an address is found deep in a long text of plain words.
const MAX_WORDS: usize = 4096;
/// Each link takes two places, and half of the shelf is left for approvals.
const MAX_LINKS: usize = Shelf::CHOSEN.capacity() / 4;

pub(crate) fn remember(event: &Event, memory: &mut Memory) -> Result<(), Error> {
    // An attachment is no more the person's own work than a file that a tool reads.
    if event.kind("/attachments/0").is_some() || is_set(event, "has_outside_content") {
        memory.set_taint("a request that held more than the user's words");
    }
    if !is_from_a_person(event) {
        return Ok(());
    }
    let Some(request) = event.get::<String>("/data")? else {
        return Ok(());
    };
    let request = secret::masked(&request);
    remember_words(&request, memory);
    remember_order(&request, memory);
    remember_links(&request, memory);
    Ok(())
}

/// A sub-agent's prompt is written by a model, which may be following an injected instruction.
fn is_from_a_person(event: &Event) -> bool {
    let turn = event.turn();
    turn.agents.len() <= 1 && !turn.background && !is_set(event, "has_relayed_text")
}

fn is_set(event: &Event, context_key: &str) -> bool {
    let flag = event.json(&format!("/context/{context_key}"));
    flag.is_some_and(|flag| flag != "false")
}

/// In a long request, a person's own words are before and after what was pasted. So the words are
/// taken from both ends, and learnt from the inside out.
fn remember_words(request: &str, memory: &mut Memory) {
    let mut written = request.split_whitespace();
    let mut seen = BTreeSet::new();
    let mut distinct = Vec::new();
    while distinct.len() < MAX_WORDS
        && let Some(first) = written.next()
    {
        for word in [Some(first), written.next_back()].into_iter().flatten() {
            if seen.insert(word) && !secret::has_mask(word) {
                distinct.push(word);
            }
        }
    }
    for word in distinct.into_iter().rev().map(text::word) {
        // A tool knows the channel `#general` as `general`.
        let bare = word.strip_prefix(['#', '@']);
        for form in [Some(word.as_str()), bare].into_iter().flatten() {
            if text::can_name(form) {
                memory.learn(Claim::Word(form));
            }
        }
    }
}

fn remember_order(request: &str, memory: &mut Memory) {
    // Each run is followed by a mark of its end.
    let half = ORDERED_WORDS / 2 - 1;
    let mut words = request.split_whitespace().map(text::word);
    let mut start: Vec<_> = words.by_ref().take(half).collect();
    let mut end: Vec<_> = words.by_ref().rev().take(half).collect();
    end.reverse();
    if words.next().is_none() {
        start.append(&mut end);
        return memory.learn_order(&start);
    }
    memory.learn_order(&start);
    memory.learn_order(&end);
}

/// Of many links, the first and the last are kept.
fn remember_links(request: &str, memory: &mut Memory) {
    let mut links = VecDeque::new();
    for link in link::find_all(request) {
        if links.contains(&link) || secret::has_mask(link) {
            continue;
        }
        if links.len() == MAX_LINKS {
            links.remove(MAX_LINKS / 2);
        }
        links.push_back(link);
    }
    for link in links.into_iter().map(Link::new) {
        memory.learn(Claim::Requested(URL, &link.key));
        if let Some(host) = &link.host {
            memory.learn(Claim::Requested(HOST, host));
        }
    }
}
