//! Times several engines on the same events, in turns, so that a busy moment slows them all.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use callward::{Cause, Decision, Event, Host};

use crate::table::{Figures, Work};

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
pub(crate) fn compare(work: &Work, count: usize, mut engines: Vec<Engine>) -> Result<()> {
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
    let names = engines.into_iter().map(|Engine(name, _)| name);
    work.print(names.zip(times.into_iter().map(Figures::of_times)));
    Ok(())
}
