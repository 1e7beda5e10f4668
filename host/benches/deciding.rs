//! From JSON text to a recorded decision. `peers/run` sets the same work beside other engines.

mod work;

use anyhow::{Result, ensure};
use callward::{Cause, Event};
use criterion::Criterion;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let workloads = [
        ("allowlist", work::allowlist(), work::mixed_calls("s")),
        (
            "100 rules",
            (0..work::TOOLS).map(work::rules_for).collect(),
            work::calls_of_each_tool(),
        ),
        (
            "1 MiB",
            work::reads_one_value(),
            vec![work::large_call(1 << 20)],
        ),
    ];
    for (name, files, events) in workloads {
        let host = work::host(&files)?;
        let mut decisions = events
            .iter()
            .cycle()
            .map(|text| host.evaluate(&Event::from_json(text)));
        let is_verdict = |decision: callward::Decision| {
            matches!(decision.cause(), Cause::Policy | Cause::Default)
        };
        ensure!(
            decisions.by_ref().take(events.len()).all(is_verdict),
            "{name} faults"
        );
        criterion.bench_function(name, |bencher| bencher.iter(|| decisions.next()));
    }
    criterion.final_summary();
    Ok(())
}
