//! Large events: the time to judge one, and the memory.

use anyhow::{Result, ensure};

use crate::process::{Build, usage};
use crate::table::{Figures, Work};
use crate::timing::{compare, engine, ours};
use crate::work;

const MEBIBYTE: usize = 1 << 20;
/// The items that cost the most room for their length, in one form of JSON or another.
const SHAPES: [&str; 6] = [
    r#"{"a":0}"#,
    "0",
    "0.5",
    r#""""#,
    "[[[[[[[[[[]]]]]]]]]]",
    r#"{"":{"":{"":{"":0}}}}"#,
];
const RUNS: usize = 3;

pub(crate) fn time() -> Result<()> {
    const PEER: &str = "Parsing it into a `serde_json::Value`";
    let host = work::host(&work::reads_one_value())?;
    for mebibytes in [1, 16] {
        let events = [work::large_call(mebibytes * MEBIBYTE)];
        let parse =
            |text: &String| Ok(serde_json::from_str::<serde_json::Value>(text)?.is_object());
        let engines = vec![
            ours("callward", &host, &events),
            engine(PEER, &events, parse),
        ];
        let title = format!("{mebibytes} MiB of small values, a rule that reads one");
        compare(&Work::new(title).at_most(0.5, PEER), 1, engines)?;
    }
    Ok(())
}

/// A call of nearly this size, whose bulk is one item again and again.
fn call_of(item: &str, bytes: usize) -> String {
    let start = r#"{"type":"tool_call","context":{"session":"s"},"data":{"name":"t","arguments":{"limit":1,"rows":["#;
    let count = (bytes - start.len()) / (item.len() + 1) - 10;
    format!("{start}{}{item}]}}}}}}", format!("{item},").repeat(count))
}

/// The peak memory of `callward eval`, for the shape that takes the most.
pub(crate) fn memory() -> Result<()> {
    let build = Build::todays()?;
    let allows = work::folder(&work::reads_one_value())?;
    let rule = "event.data.arguments.limit == 1 ? {'result': 'ASK'} : {}";
    let asks = work::folder(&vec![("a.cel".to_owned(), rule.to_owned())])?;
    let cases = [
        ("allowed", allows.path(), "ALLOW", 16),
        ("asked about", asks.path(), "ASK", 16),
        ("asked about", asks.path(), "ASK", 4),
        (
            "under the starter folder",
            build.starter.as_ref(),
            "ALLOW",
            16,
        ),
    ];
    for (outcome, folder, result, mebibytes) in cases {
        let eval = build.command(&["eval"], folder);
        usage(&eval, "")?;
        let peak = |item| {
            let usage = usage(&eval, &call_of(item, mebibytes * MEBIBYTE))?;
            let is_as_meant = usage
                .printed
                .starts_with(&format!(r#"{{"result":"{result}""#));
            ensure!(is_as_meant, "{item}: {}", usage.printed);
            Ok(usage.peak_bytes)
        };
        let mut worst = ("", 0.0);
        for item in SHAPES {
            let bytes = peak(item)?;
            if bytes > worst.1 {
                worst = (item, bytes);
            }
        }
        let peaks = (0..RUNS).map(|_| peak(worst.0));
        let figures = Figures::of_bytes(peaks.collect::<Result<Vec<_>>>()?);
        let mut work = Work::new(format!(
            "Peak memory on {mebibytes} MiB of the worst shape, {outcome}"
        ));
        if mebibytes == 16 {
            work = work.under((8 * mebibytes * MEBIBYTE) as f64);
        }
        work.print([("callward".to_owned(), figures)]);
    }
    Ok(())
}
