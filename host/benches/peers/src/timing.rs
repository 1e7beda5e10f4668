//! Times several engines on the same events, in turns, so that a busy moment slows them all.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use callward::{Cause, Decision, Event, Host};

const ROUNDS: u32 = 20;
const TIME_PER_ROUND: Duration = Duration::from_millis(100);

/// Judges the event at an index. Says whether it is allowed, and how long that took.
type Judge<'a> = Box<dyn FnMut(usize) -> Result<(bool, Duration)> + 'a>;

pub(crate) struct Engine<'a>(pub(crate) String, pub(crate) Judge<'a>);

pub(crate) fn engine<'a, T>(
    name: &str,
    events: &'a [T],
    mut judge: impl FnMut(&T) -> Result<bool> + 'a,
) -> Engine<'a> {
    let timed = move |index: usize| {
        let event = &events[index % events.len()];
        let start = Instant::now();
        Ok((judge(event)?, start.elapsed()))
    };
    Engine(name.to_owned(), Box::new(timed))
}

pub(crate) fn ours<'a>(name: &str, host: &'a Host, events: &'a [String]) -> Engine<'a> {
    engine(name, events, |text| {
        is_allowed(&host.evaluate(&Event::from_json(text)))
    })
}

/// A fault is quick, and must not pass for a verdict.
pub(crate) fn is_allowed(decision: &Decision) -> Result<bool> {
    ensure!(
        matches!(decision.cause(), Cause::Policy | Cause::Default),
        "{decision:?}"
    );
    Ok(decision.is_allowed())
}

/// Checks that all agree on the first `count` events, and prints a row for each.
pub(crate) fn compare(work: &str, count: usize, mut engines: Vec<Engine>) -> Result<()> {
    let mut verdicts = None;
    for Engine(name, judge) in &mut engines {
        let own = (0..count)
            .map(|index| Ok(judge(index)?.0))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            *verdicts.get_or_insert_with(|| own.clone()) == own,
            "{name} reaches other verdicts"
        );
    }
    let mut times = vec![Vec::new(); engines.len()];
    for _ in 0..ROUNDS {
        for (Engine(_, judge), times) in engines.iter_mut().zip(&mut times) {
            let start = Instant::now();
            while start.elapsed() < TIME_PER_ROUND {
                times.push(judge(times.len())?.1);
            }
        }
    }
    print_times(
        work,
        engines.into_iter().map(|Engine(name, _)| name).zip(times),
    );
    Ok(())
}

pub(crate) fn print_times(work: &str, rows: impl IntoIterator<Item = (String, Vec<Duration>)>) {
    let mut first = None;
    for (name, mut times) in rows {
        times.sort_unstable();
        let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        let ratio = first
            .map(|first: Duration| format!("{:.3}", first.div_duration_f64(median)))
            .unwrap_or_default();
        let [usual, slow] = [median, slow].map(with_unit);
        println!(
            "| {} | {name} | {usual} | {slow} | {ratio} |",
            if first.is_none() { work } else { "" }
        );
        first.get_or_insert(median);
    }
}

fn with_unit(time: Duration) -> String {
    let text = format!("{time:.1?}");
    let number = text.trim_end_matches(char::is_alphabetic);
    format!("{number} {}", text.trim_start_matches(number))
}

/// A row whose figure is not a time.
pub(crate) fn print_figure(work: &str, name: &str, figure: impl std::fmt::Display) {
    println!("| {work} | {name} | {figure} | | |");
}
