//! The chart of decisions over time: a stacked bar for each span of time.

use std::time::{Duration, SystemTime};

use crate::console::text;
use crate::io::{terminal, time};

/// The results in the order in which they are stacked. The rare ones stand on the baseline.
const STACKED: [&str; 3] = ["DENY", "ASK", "ALLOW"];
/// In percent of the chart's height, so that one denial among a million decisions can be seen.
const MIN_HEIGHT: f64 = 1.5;

pub(super) struct Chart {
    start: SystemTime,
    bar_time: Duration,
    /// For each bar, how many decisions had each result in `STACKED`.
    counts: Vec<[usize; 3]>,
}

pub(super) struct Bar {
    pub(super) start: String,
    pub(super) link: String,
    pub(super) denied: usize,
    pub(super) asked: usize,
    pub(super) allowed: usize,
    pub(super) segments: Vec<Segment>,
}

/// One result's part of a bar, in percent of the chart's height from its top.
pub(super) struct Segment {
    pub(super) tone: &'static str,
    pub(super) top: String,
    pub(super) height: String,
}

impl Chart {
    /// An empty chart whose last bar holds the present moment.
    pub(super) fn new(bars: u32, bar_time: Duration) -> Self {
        let now = time::since(SystemTime::UNIX_EPOCH).as_secs();
        let end = (now + 1).next_multiple_of(bar_time.as_secs());
        Self {
            start: SystemTime::UNIX_EPOCH
                + Duration::from_secs(end).saturating_sub(bar_time * bars),
            bar_time,
            counts: vec![[0; 3]; bars as usize],
        }
    }

    pub(super) fn start(&self) -> SystemTime {
        self.start
    }

    /// A time past the end, from a machine whose clock is ahead, counts in the last bar.
    pub(super) fn add(&mut self, time: SystemTime, result: &str) {
        let Ok(offset) = time.duration_since(self.start) else {
            return;
        };
        let bar = (offset.as_secs() / self.bar_time.as_secs()) as usize;
        let bar = bar.min(self.counts.len().saturating_sub(1));
        let counts = self.counts.get_mut(bar).into_iter().flatten();
        if let Some((count, _)) = counts.zip(STACKED).find(|(_, stacked)| *stacked == result) {
            *count += 1;
        }
    }

    /// The round number at the top of the scale.
    pub(super) fn scale(&self) -> usize {
        let totals = self
            .counts
            .iter()
            .map(|counts| counts.iter().sum::<usize>());
        let tallest = totals.max().unwrap_or(0).max(1);
        tallest.next_multiple_of(2 * 10_usize.pow((tallest / 2).max(1).ilog10()))
    }

    pub(super) fn bars(&self) -> Vec<Bar> {
        let scale = self.scale();
        let mut start = self.start;
        let mut bars = Vec::new();
        for counts in &self.counts {
            let end = start + self.bar_time;
            let since = terminal::time(start).to_string();
            let until = terminal::time(end).to_string();
            let [denied, asked, allowed] = *counts;
            bars.push(Bar {
                start: text::date_and_time(start).replacen(":00", "", 1),
                link: text::link("/activity", &[("since", &since), ("until", &until)]),
                denied,
                asked,
                allowed,
                segments: segments(counts, scale),
            });
            start = end;
        }
        bars
    }
}

fn segments(counts: &[usize; 3], scale: usize) -> Vec<Segment> {
    let mut top = 100.0;
    let mut segments = Vec::new();
    for (count, result) in counts.iter().zip(STACKED) {
        if *count > 0 {
            let height = (*count as f64 * 100.0 / scale as f64)
                .max(MIN_HEIGHT)
                .min(top);
            top -= height;
            segments.push(Segment {
                tone: text::tone(result),
                top: format!("{top:.2}"),
                height: format!("{height:.2}"),
            });
        }
    }
    segments
}
