//! Remembers the links that a result holds. An outsider may have written them, but could not know
//! the session's secrets then.

use std::collections::{BTreeMap, BTreeSet};

use callward_policy::Error;
use serde_json::value::RawValue;

use super::echo::Echo;
use crate::allow::Allow;
use crate::json::{Leaf, each_leaf};
use crate::link::{self, Link};
use crate::memory::{Claim, Memory, Shelf};
use crate::secret;

/// How many hosts are looked up. As the fuel does, that grows with the result's size. The links of
/// any more are taken to have no vouched host.
const FIRST_HOSTS: usize = 2000;
const BYTES_PER_HOST: usize = 200;

/// The first distinct links, as many as a shelf holds.
struct Found {
    shelf: Shelf,
    keys: BTreeSet<String>,
    links: Vec<Link>,
}

impl Found {
    fn for_shelf(shelf: Shelf) -> Self {
        Self {
            shelf,
            keys: BTreeSet::new(),
            links: Vec::new(),
        }
    }

    fn add(&mut self, link: Link) {
        if self.links.len() < self.shelf.capacity() && self.keys.insert(link.key.clone()) {
            self.links.push(link);
        }
    }
}

struct Scan<'a, 'e> {
    allow: &'a Allow,
    memory: &'a mut Memory<'e>,
    /// Whether each host so far is vouched for.
    hosts: BTreeMap<String, bool>,
    max_hosts: usize,
    on_vouched_hosts: Found,
    stray: Found,
}

pub(super) fn remember(
    allow: &Allow,
    result: &RawValue,
    echo: &mut Echo,
    memory: &mut Memory,
) -> Result<(), Error> {
    let mut scan = Scan {
        allow,
        memory,
        hosts: BTreeMap::new(),
        max_hosts: FIRST_HOSTS + result.get().len() / BYTES_PER_HOST,
        on_vouched_hosts: Found::for_shelf(Shelf::LINKS),
        stray: Found::for_shelf(Shelf::STRAY_LINKS),
    };
    each_leaf(result.get(), &mut |leaf| scan.leaf(&leaf))?;
    // If they do not all fit, the first are the last to be forgotten.
    for link in scan.on_vouched_hosts.links.iter().rev() {
        if may_hold(link, echo)? {
            scan.memory.learn(Claim::Link(&link.key));
        }
    }
    for link in scan.stray.links.iter().rev() {
        if may_hold(link, echo)? {
            scan.memory.learn(Claim::StrayLink(&link.key));
        }
    }
    Ok(())
}

fn may_hold(link: &Link, echo: &mut Echo) -> Result<bool, Error> {
    Ok(!secret::is_in(&link.key) && !echo.has_link(link)?)
}

impl Scan<'_, '_> {
    /// In a text that is JSON, a link may have escapes.
    fn leaf(&mut self, leaf: &Leaf) {
        let (Leaf::Scalar(text) | Leaf::Key(text)) = *leaf;
        let mut visit = |(Leaf::Scalar(inner) | Leaf::Key(inner)): Leaf| self.text(inner);
        if !text.starts_with(['{', '[']) || each_leaf(text, &mut visit).is_err() {
            self.text(text);
        }
    }

    fn text(&mut self, text: &str) {
        for written in link::find_all(text) {
            // A model reads a page's `&amp;` as a browser does.
            if written.contains("&amp;") {
                self.link(Link::new(&written.replace("&amp;", "&")));
            }
            self.link(Link::new(written));
        }
    }

    fn link(&mut self, link: Link) {
        let Some(host) = link
            .host
            .as_deref()
            .filter(|host| !self.allow.has_host(host))
        else {
            return;
        };
        if self.is_vouched(host) {
            self.on_vouched_hosts.add(link);
        } else {
            self.stray.add(link);
        }
    }

    fn is_vouched(&mut self, host: &str) -> bool {
        if let Some(is_vouched) = self.hosts.get(host) {
            return *is_vouched;
        }
        if self.hosts.len() >= self.max_hosts {
            return false;
        }
        let is_vouched = self.memory.knows_host(host);
        self.hosts.insert(host.to_owned(), is_vouched);
        is_vouched
    }
}
