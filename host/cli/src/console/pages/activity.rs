//! The log, newest first, with its filters in the address.

use std::cmp::Reverse;
use std::collections::HashMap;

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use callward::{Record, RecordFilter, StoreError};

use super::filters::{Filters, Search};
use crate::console::Console;
use crate::console::guard::Visit;
use crate::console::index::{Coverage, Rows};
use crate::console::problem::{Reply, render};
use crate::console::text;
use crate::console::views::entry::Entry;
use crate::console::views::frame::Frame;
use crate::recorded::outline::Outline;

const PAGE_SIZE: usize = 50;
const MAX_SUGGESTIONS: usize = 40;

#[derive(Template)]
#[template(path = "activity.html")]
struct Page<'a> {
    frame: Frame<'a>,
    filters: &'a Filters,
    /// What is wrong with a filter.
    mistake: Option<String>,
    entries: Vec<Entry>,
    found: Found,
    older_link: Option<String>,
}

/// What the index says about one search.
#[derive(Default)]
struct Found {
    /// Those of one page, newest first.
    sequences: Vec<u64>,
    has_older: bool,
    /// How many records match, on all pages.
    count: usize,
    searched: usize,
    coverage: Coverage,
    tools: Vec<String>,
    rules: Vec<String>,
}

impl Found {
    fn search(rows: &Rows, search: &Search, before: Option<u64>) -> Self {
        let rule_of = |outline: &Outline| Some(outline.decision()?.rule.clone());
        let mut found = Self {
            searched: rows.len(),
            coverage: rows.coverage,
            tools: commonest(rows, |outline| Some(outline.tool())),
            rules: commonest(rows, rule_of),
            ..Self::default()
        };
        for row in rows.iter().rev().filter(|row| search.matches(row)) {
            found.count += 1;
            if before.is_some_and(|before| row.sequence >= before) {
                continue;
            }
            if found.sequences.len() < PAGE_SIZE {
                found.sequences.push(row.sequence);
            } else {
                found.has_older = true;
            }
        }
        found
    }
}

/// The names that the most rows have, for a field to suggest.
fn commonest(rows: &Rows, name_of: impl Fn(&Outline) -> Option<String>) -> Vec<String> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for (outline, count) in rows.outlines() {
        if let Some(name) = name_of(outline).filter(|name| !name.is_empty()) {
            *counts.entry(name).or_default() += count;
        }
    }
    let mut names: Vec<_> = counts
        .into_iter()
        .map(|(name, count)| (Reverse(count), name))
        .collect();
    names.sort_unstable();
    names
        .into_iter()
        .take(MAX_SUGGESTIONS)
        .map(|(_, name)| name)
        .collect()
}

fn find(
    console: &Console,
    search: &Search,
    before: Option<u64>,
) -> Result<(Found, Vec<Record>), StoreError> {
    let found = Found::search(&*console.index.current()?, search, before);
    let filter = RecordFilter::default().sequences(found.sequences.iter().copied());
    let records = console.store.records(&filter)?;
    Ok((found, records))
}

pub(crate) fn show(visit: &Visit, Query(filters): Query<Filters>) -> Reply {
    let mut page = Page {
        frame: Frame::new(visit, "Activity"),
        filters: &filters,
        mistake: None,
        entries: Vec::new(),
        found: Found::default(),
        older_link: None,
    };
    let search = match Search::of(&filters) {
        Ok(search) => search,
        Err(mistake) => {
            page.mistake = Some(mistake);
            return render(StatusCode::BAD_REQUEST, &page);
        }
    };
    let (mut found, mut records) = find(&visit.console, &search, filters.before)?;
    if records.len() < found.sequences.len() {
        visit.console.index.drop_pruned();
        (found, records) = find(&visit.console, &search, filters.before)?;
    }
    if found.has_older
        && let Some(last) = found.sequences.last()
    {
        page.older_link = Some(filters.link(&last.to_string()));
    }
    page.entries = records.iter().rev().map(Entry::of).collect();
    page.found = found;
    render(StatusCode::OK, &page)
}
