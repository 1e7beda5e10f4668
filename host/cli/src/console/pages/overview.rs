//! What the agents, the policies and the people did over a period.

use std::time::Duration;

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use serde::Deserialize;

use super::chart::{Bar, Chart};
use super::rankings::{self, Ranking};
use super::totals::Totals;
use crate::console::guard::Visit;
use crate::console::index::Coverage;
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::frame::Frame;
use crate::io::terminal;
use crate::io::time::{DAY, HOUR};

const DEFAULT_PERIOD: &str = "7d";

struct Period {
    name: &'static str,
    label: &'static str,
    bars: u32,
    bar_seconds: u64,
}

const PERIODS: [Period; 4] = [
    Period {
        name: "24h",
        label: "24 hours",
        bars: 24,
        bar_seconds: HOUR,
    },
    Period {
        name: "7d",
        label: "7 days",
        bars: 28,
        bar_seconds: 6 * HOUR,
    },
    Period {
        name: "30d",
        label: "30 days",
        bars: 30,
        bar_seconds: DAY,
    },
    Period {
        name: "90d",
        label: "90 days",
        bars: 30,
        bar_seconds: 3 * DAY,
    },
];

#[derive(Deserialize)]
pub(crate) struct Chosen {
    period: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Page<'a> {
    frame: Frame<'a>,
    period: &'a Period,
    /// The start of the period, as the activity page takes it.
    since: String,
    searched: usize,
    coverage: Coverage,
    totals: Totals,
    scale: usize,
    bars: Vec<Bar>,
    rankings: Vec<Ranking>,
}

pub(crate) fn show(visit: &Visit, Query(chosen): Query<Chosen>) -> Reply {
    let name = chosen.period.as_deref().unwrap_or(DEFAULT_PERIOD);
    let Some(period) = PERIODS.iter().find(|period| period.name == name) else {
        return Err(Problem::not_found(
            "The period is one of 24h, 7d, 30d and 90d.",
        ));
    };
    let mut chart = Chart::new(period.bars, Duration::from_secs(period.bar_seconds));
    let since = terminal::time(chart.start()).to_string();
    let rows = visit.console.index.current()?;
    let totals = Totals::of(&rows, &mut chart);
    let page = Page {
        frame: Frame::new(visit, "Overview"),
        period,
        searched: rows.len(),
        coverage: rows.coverage,
        rankings: rankings::of(&totals, &since),
        since,
        totals,
        scale: chart.scale(),
        bars: chart.bars(),
    };
    drop(rows);
    render(StatusCode::OK, &page)
}
