//! What a session remembers: whether it is tainted, and digests of what it may trust.
//!
//! The digests are on shelves, so that what an outsider can add never pushes out what a person
//! said. A shelf is a fixed number of buckets, each a key of the state, so a lookup reads little.
//! A full bucket forgets its oldest digest, which can only lead to more questions. The host reads
//! the whole state for each event, so the shelves are small: when full, an eighth of its quota.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use callward_policy::{Error, Event, Value, Verdict};
use sha2::{Digest as _, Sha256};

use crate::config::HOST;

/// 72 bits, in base64. They depend on the session, so no search for a collision serves twice.
const DIGEST_CHARS: usize = 12;
type Digest = [u8; DIGEST_CHARS];

const BUCKET_DIGESTS: usize = 64;
/// How many of the latest words of requests are kept in order.
pub(crate) const ORDERED_WORDS: usize = 256;

// The keys of the state, beside the buckets. The taint's value names what caused it.
const TAINT_KEY: &str = "tainted";
const ORDER_KEY: &str = "order";
const MAX_SOURCE_BYTES: usize = 80;
const START: &str = "its start";

#[derive(Clone, Copy)]
pub(crate) struct Shelf {
    name: &'static str,
    buckets: u8,
}

impl Shelf {
    const WORDS: Self = Self::new("words", 6);
    /// Words with a digit or a sign, such as addresses. Later prose does not push them out.
    const MARKED_WORDS: Self = Self::new("marked", 4);
    pub(crate) const CHOSEN: Self = Self::new("chosen", 4);
    pub(crate) const VOUCHED: Self = Self::new("vouched", 16);
    pub(crate) const LINKS: Self = Self::new("links", 8);
    pub(crate) const STRAY_LINKS: Self = Self::new("stray", 2);

    fn of_word(word: &str) -> Self {
        if word.chars().all(char::is_alphabetic) {
            Self::WORDS
        } else {
            Self::MARKED_WORDS
        }
    }

    const fn new(name: &'static str, buckets: u8) -> Self {
        Self { name, buckets }
    }

    pub(crate) const fn capacity(self) -> usize {
        self.buckets as usize * BUCKET_DIGESTS
    }
}

/// What a person said yes to.
#[derive(Clone, Copy)]
pub(crate) enum Approval {
    /// Fetching a URL or passing it on, but not sending to it.
    Link,
    To,
    Named,
    /// A command that reaches the network.
    Command,
}

/// Something that a session may know. Values are in their normal form, and follow their kind.
#[derive(Clone, Copy)]
pub(crate) enum Claim<'a> {
    /// A request has this word.
    Word(&'a str),
    /// A request has this URL or host.
    Requested(&'a str, &'a str),
    Approved(Approval, &'a str, &'a str),
    /// A trusted field has this value.
    Vouched(&'a str, &'a str),
    /// A result held this link, whose host was vouched for then.
    Link(&'a str),
    /// A result held this link, whose host a person may yet name.
    StrayLink(&'a str),
}

/// A list of digests, oldest first. In the state it is one text.
struct Bucket {
    digests: Vec<Digest>,
    /// What it held at first, if it may have changed.
    stored: Option<Vec<Digest>>,
}

impl Bucket {
    fn for_change(&mut self) -> &mut Vec<Digest> {
        self.stored.get_or_insert_with(|| self.digests.clone());
        &mut self.digests
    }
}

pub(crate) struct Memory<'e> {
    event: &'e Event,
    /// Has taken in the session's name.
    hasher: Sha256,
    is_monitor: bool,
    /// What tainted the session before this event, in the words of a reason.
    taint: Option<String>,
    /// Those that have been read.
    buckets: BTreeMap<String, Bucket>,
    /// The other keys that are to be set.
    flags: BTreeMap<String, Value>,
}

impl<'e> Memory<'e> {
    pub(crate) fn open(
        event: &'e Event,
        starts_tainted: bool,
        is_monitor: bool,
    ) -> Result<Self, Error> {
        let mut hasher = Sha256::new();
        add_part(&mut hasher, &event.turn().session);
        let mut memory = Self {
            event,
            hasher,
            is_monitor,
            taint: event.state(TAINT_KEY)?,
            buckets: BTreeMap::new(),
            flags: BTreeMap::new(),
        };
        // It is stored too, so that it outlasts a change of the setting.
        if starts_tainted {
            memory.set_taint(START);
            memory.taint.get_or_insert_with(|| START.to_owned());
        }
        Ok(memory)
    }

    /// Turns with no session share one state, so nothing in it may vouch.
    pub(crate) fn has_session(&self) -> bool {
        !self.event.turn().session.is_empty()
    }

    pub(crate) fn taint(&self) -> Option<&str> {
        self.taint.as_deref()
    }

    pub(crate) fn is_tainted(&self) -> bool {
        self.taint.is_some()
    }

    /// Taints a clean session, for good.
    pub(crate) fn set_taint(&mut self, source: &str) {
        if !self.is_tainted() {
            let (source, _) = source.split_at(source.floor_char_boundary(MAX_SOURCE_BYTES));
            self.flags.insert(TAINT_KEY.to_owned(), source.into());
        }
    }

    /// Sets a flag that is never forgotten. The configuration must bound their number.
    pub(crate) fn set_flag(&mut self, parts: &[&str]) {
        self.flags.insert(self.flag_key(parts), true.into());
    }

    pub(crate) fn has_flag(&self, parts: &[&str]) -> bool {
        let key = self.flag_key(parts);
        self.flags.contains_key(&key) || self.event.kind(&pointer(&key)).is_some()
    }

    pub(crate) fn knows(&mut self, claim: Claim) -> bool {
        let (key, digest) = self.place(claim);
        self.bucket(key).digests.contains(&digest)
    }

    pub(crate) fn knows_any(&mut self, claims: &[Claim]) -> bool {
        claims.iter().any(|claim| self.knows(*claim))
    }

    /// Whether the user, or a trusted field, has named this host.
    pub(crate) fn knows_host(&mut self, host: &str) -> bool {
        self.knows_any(&[
            Claim::Requested(HOST, host),
            Claim::Vouched(HOST, host),
            Claim::Approved(Approval::To, HOST, host),
        ])
    }

    pub(crate) fn learn(&mut self, claim: Claim) {
        if !self.has_session() {
            return;
        }
        let (key, digest) = self.place(claim);
        let bucket = self.bucket(key).for_change();
        bucket.retain(|old| *old != digest);
        bucket.push(digest);
        keep_last(bucket, BUCKET_DIGESTS);
    }

    /// Remembers that a request has these words in a row.
    pub(crate) fn learn_order(&mut self, words: &[String]) {
        if !self.has_session() {
            return;
        }
        let digests = self.digests_of(words);
        // No word has this digest, so no value runs on from one request into the next.
        let end = self.digest(&["end"]).0;
        let order = self.bucket(ORDER_KEY.to_owned()).for_change();
        order.extend(digests);
        order.push(end);
        keep_last(order, ORDERED_WORDS);
    }

    /// Whether a request has these words in a row.
    pub(crate) fn knows_order(&mut self, words: &[String]) -> bool {
        if words.is_empty() || words.len() > ORDERED_WORDS {
            return false;
        }
        let digests = self.digests_of(words);
        let order = &self.bucket(ORDER_KEY.to_owned()).digests;
        order.windows(digests.len()).any(|run| run == digests)
    }

    pub(crate) fn add_updates_to(self, mut verdict: Verdict) -> Verdict {
        for (key, value) in self.flags {
            verdict = verdict.set(key, value);
        }
        for (key, bucket) in self.buckets {
            if bucket.stored.is_some_and(|stored| stored != bucket.digests) {
                let text = String::from_utf8_lossy(bucket.digests.as_flattened());
                verdict = verdict.set(key, text);
            }
        }
        verdict
    }

    /// The key of a claim's bucket, and its digest.
    fn place(&self, claim: Claim) -> (String, Digest) {
        let (shelf, parts) = match claim {
            Claim::Word(word) => (Shelf::of_word(word), ["word", "", word]),
            Claim::Requested(kind, value) => (Shelf::CHOSEN, ["requested", kind, value]),
            Claim::Approved(approval, kind, value) => {
                (Shelf::CHOSEN, [self.tag(approval), kind, value])
            }
            Claim::Vouched(kind, value) => (Shelf::VOUCHED, ["vouched", kind, value]),
            Claim::Link(link) => (Shelf::LINKS, ["link", "", link]),
            Claim::StrayLink(link) => (Shelf::STRAY_LINKS, ["link", "", link]),
        };
        let (digest, spare_byte) = self.digest(&parts);
        let key = format!("{} {}", shelf.name, spare_byte % shelf.buckets);
        (key, digest)
    }

    /// A monitor's questions count as approved though nobody was asked. They must not still count
    /// once the policy is enforced.
    fn tag(&self, approval: Approval) -> &'static str {
        let (enforced, monitored) = match approval {
            Approval::Link => ("approved link", "assumed link"),
            Approval::To => ("approved to", "assumed to"),
            Approval::Named => ("approved named", "assumed named"),
            Approval::Command => ("approved command", "assumed command"),
        };
        if self.is_monitor { monitored } else { enforced }
    }

    fn digests_of(&self, words: &[String]) -> Vec<Digest> {
        let digest = |word: &String| self.digest(&["ordered", word]).0;
        words.iter().map(digest).collect()
    }

    fn flag_key(&self, parts: &[&str]) -> String {
        format!("flag {}", String::from_utf8_lossy(&self.digest(parts).0))
    }

    /// A digest, and a further byte of the hash.
    fn digest(&self, parts: &[&str]) -> (Digest, u8) {
        let mut hasher = self.hasher.clone();
        for part in parts {
            add_part(&mut hasher, part);
        }
        let hash: [u8; 32] = hasher.finalize().into();
        let [spare_byte, rest @ ..] = hash;
        let mut digest = Digest::default();
        for (slot, letter) in digest.iter_mut().zip(URL_SAFE_NO_PAD.encode(rest).bytes()) {
            *slot = letter;
        }
        (digest, spare_byte)
    }

    fn bucket(&mut self, key: String) -> &mut Bucket {
        self.buckets.entry(key).or_insert_with_key(|key| {
            // Base64 needs no escapes, so the text is not worth parsing.
            let json = self.event.json(&pointer(key));
            let text = json.as_deref().map_or("", |json| json.trim_matches('"'));
            Bucket {
                digests: text.as_bytes().as_chunks().0.to_vec(),
                stored: None,
            }
        })
    }
}

/// A digest that is the same in every session, for the name of a rule.
pub(crate) fn lasting_digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

fn pointer(key: &str) -> String {
    format!("/session_state/{key}")
}

fn add_part(hasher: &mut Sha256, part: &str) {
    hasher.update((part.len() as u32).to_le_bytes());
    hasher.update(part);
}

fn keep_last(digests: &mut Vec<Digest>, count: usize) {
    digests.drain(..digests.len().saturating_sub(count));
}
