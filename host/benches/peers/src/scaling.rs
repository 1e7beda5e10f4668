//! More policies, larger events and more threads.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use callward::{Event, Host};

use crate::timing::{compare, engine, is_allowed, ours, print_figure};
use crate::work;

pub(crate) fn many_policies() -> Result<()> {
    let events: Vec<_> = (0..256)
        .map(|number| work::call("tool_0", number, "s"))
        .collect();
    let [many, one] = [1000, 1].map(|count| work::host(&(0..count).map(work::rules_for).collect()));
    let many = many?;
    let one = one?;
    let engines = vec![
        ours("callward", &many, &events),
        ours("callward, with that one alone", &one, &events),
    ];
    compare(
        "1,000 policies, of which one applies",
        events.len(),
        engines,
    )
}

pub(crate) fn large_events() -> Result<()> {
    let host = work::host(&work::reads_one_value())?;
    for mebibytes in [1, 4, 16] {
        let events = [work::large_call(mebibytes << 20)];
        let parse =
            |text: &String| Ok(serde_json::from_str::<serde_json::Value>(text)?.is_object());
        let engines = vec![
            ours("callward", &host, &events),
            engine("Parsing it into a `Value`", &events, parse),
        ];
        compare(
            &format!("{mebibytes} MiB of small values, a rule that reads one"),
            1,
            engines,
        )?;
    }
    Ok(())
}

/// What a policy pays to read one value by pointer, against being handed the whole event. Parsing
/// is left out.
pub(crate) fn reading() -> Result<()> {
    let by_pointer = work::reads_one_value();
    let whole = by_pointer
        .iter()
        .map(|(name, text)| (name.clone(), text.replace("event", "[event][0]")))
        .collect();
    let hosts = [
        ("That value", work::host(&by_pointer)?),
        ("The whole event", work::host(&whole)?),
    ];
    for (size, bytes) in [("a small event", 0), ("1 MiB", 1 << 20)] {
        let events = [Event::from_json(work::large_call(bytes))];
        let engines = hosts.iter().map(|(name, host)| {
            engine(name, &events, |event| {
                is_allowed(&host.dry_run(event).decision)
            })
        });
        compare(
            &format!("A dry run on {size}, already parsed, that reads"),
            1,
            engines.collect(),
        )?;
    }
    Ok(())
}

pub(crate) fn threads() -> Result<()> {
    let shared = work::host(&work::allowlist())?;
    let apart = [
        work::host(&work::allowlist())?,
        work::host(&work::allowlist())?,
    ];
    let mut gains = Vec::new();
    let mut limits = Vec::new();
    for _ in 0..15 {
        let alone = decisions(&[&shared])?;
        gains.push(decisions(&[&shared, &shared])? / alone);
        limits.push(decisions(&[&apart[0], &apart[1]])? / alone);
    }
    for (work, name, mut gains) in [
        ("Two threads, against one", "callward", gains),
        ("", "A host each", limits),
    ] {
        gains.sort_by(f64::total_cmp);
        print_figure(
            work,
            name,
            format_args!("{:.2}× the decisions", gains[gains.len() / 2]),
        );
    }
    Ok(())
}

/// How many are made in a fixed time, with a thread on each of these hosts and sessions of its own.
fn decisions(hosts: &[&Host]) -> Result<f64> {
    let count = |thread: usize, host: &Host| {
        let events = work::mixed_calls(&format!("thread{thread}-"));
        let start = Instant::now();
        let mut in_time = events
            .iter()
            .cycle()
            .take_while(|_| start.elapsed() < Duration::from_millis(200));
        in_time.try_fold(0.0, |count, text| {
            is_allowed(&host.evaluate(&Event::from_json(text))).map(|_| count + 1.0)
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = hosts
            .iter()
            .enumerate()
            .map(|(thread, host)| scope.spawn(move || count(thread, host)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
            .sum()
    })
}
