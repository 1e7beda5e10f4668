//! What a replay found, and how that is shown.

use std::collections::BTreeMap;
use std::io::{self, Write};

use callward::Verdict;
use serde_json::{Value, json};

use crate::io::gist::Gist;
use crate::io::terminal::{self, BOLD, DIM, Safe, YELLOW};

/// How many items of each list are shown to a person. JSON has them all.
const MAX_SHOWN: usize = 10;

#[derive(Default)]
pub(super) struct Report {
    /// How many decisions were made again.
    pub(super) replayed: usize,
    pub(super) doubtful: Vec<Doubtful>,
    changes: BTreeMap<Group, Vec<Change>>,
}

/// A recorded decision that the draft would make differently.
pub(super) struct Change {
    pub(super) id: String,
    pub(super) old: Ruling,
    pub(super) new: Ruling,
    /// The draft's reason.
    pub(super) reason: Option<String>,
    pub(super) tool: String,
    pub(super) data: Value,
    pub(super) doubts: Vec<&'static str>,
}

/// What the policies said, and the rule that said it.
pub(super) struct Ruling {
    pub(super) verdict: Verdict,
    pub(super) rule: String,
}

/// A record whose event may not be the one that the policies saw.
pub(super) struct Doubtful {
    pub(super) id: String,
    pub(super) doubts: Vec<&'static str>,
    pub(super) was_replayed: bool,
}

/// The heading that a change is listed under.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    rule: String,
    /// Such as `ALLOW → DENY`.
    transition: String,
}

impl Report {
    pub(super) fn add_change(&mut self, change: Change) {
        let group = Group {
            rule: change.rule().to_owned(),
            transition: format!("{} → {}", change.old.verdict, change.new.verdict),
        };
        self.changes.entry(group).or_default().push(change);
    }

    pub(super) fn write_json(&self) -> io::Result<()> {
        for change in self.changes.values().flatten() {
            terminal::write_json(&change.to_json())?;
        }
        for record in &self.doubtful {
            terminal::write_json(&record.to_json())?;
        }
        Ok(())
    }

    pub(super) fn write_text(&self) -> io::Result<()> {
        let mut out = terminal::out();
        for (group, changes) in &self.changes {
            write_group(&mut out, group, changes)?;
        }
        let changed: usize = self.changes.values().map(Vec::len).sum();
        let replayed = terminal::count(self.replayed, "decision", "decisions");
        writeln!(out, "{changed} of {replayed} would change.")?;
        if !self.doubtful.is_empty() {
            write_doubtful(&mut out, &self.doubtful)?;
        }
        Ok(())
    }
}

impl Change {
    /// The rule that made the difference, which is the stricter of the two.
    fn rule(&self) -> &str {
        if self.new.verdict > self.old.verdict {
            &self.new.rule
        } else {
            &self.old.rule
        }
    }

    fn to_json(&self) -> Value {
        json!({
            "kind": "change",
            "id": self.id,
            "rule": self.rule(),
            "from": self.old.verdict,
            "to": self.new.verdict,
            "was": self.old.rule,
            "now": self.new.rule,
            "reason": self.reason,
            "tool": self.tool,
            "data": self.data,
            "doubts": self.doubts,
        })
    }
}

impl Doubtful {
    fn to_json(&self) -> Value {
        json!({
            "kind": "doubtful",
            "id": self.id,
            "why": self.doubts,
            "replayed": self.was_replayed,
        })
    }
}

fn write_group(out: &mut impl Write, group: &Group, changes: &[Change]) -> io::Result<()> {
    let rule = Safe(&group.rule);
    let count = terminal::count(changes.len(), "decision", "decisions");
    writeln!(out, "{BOLD}{rule}{BOLD:#}  {}  {count}", group.transition)?;
    for change in changes.iter().take(MAX_SHOWN) {
        writeln!(
            out,
            "  {DIM}{}{DIM:#}  {}  {}  {YELLOW}{}{YELLOW:#}",
            Safe(&change.id),
            Safe(&change.tool),
            Safe(Gist::of(&change.data).start()),
            change.doubts.join(", ")
        )?;
    }
    if changes.len() > MAX_SHOWN {
        let more = changes.len() - MAX_SHOWN;
        writeln!(out, "  {DIM}and {more} more, which --json lists{DIM:#}")?;
    }
    Ok(())
}

fn write_doubtful(out: &mut impl Write, records: &[Doubtful]) -> io::Result<()> {
    let count = terminal::count(records.len(), "record is", "records are");
    writeln!(
        out,
        "\n{YELLOW}{count} not as the policies saw it{YELLOW:#}, so the replay cannot be trusted \
         there. A cut payload is left out."
    )?;
    for record in records.iter().take(MAX_SHOWN) {
        writeln!(out, "  {}  {}", Safe(&record.id), record.doubts.join(", "))?;
    }
    Ok(())
}
