//! Resident memory, which only Linux's `/proc` tells.

use anyhow::{Context, Result};
use callward::Event;

use crate::timing::{is_allowed, print_figure};
use crate::work;

const COUNTS: &str =
    "{'result': 'ALLOW', 'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]}";

/// In MiB.
fn resident() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next())
        .context("no size")?;
    Ok(size.parse::<f64>()? / 1024.0)
}

pub(crate) fn growth() -> Result<()> {
    let host = work::host(&vec![("a.cel".to_owned(), COUNTS.to_owned())])?;
    // The log in memory fills within the first 100,000, and then keeps its size.
    let mut sizes = Vec::new();
    let start = resident()?;
    for number in 1..=300_000 {
        let session = format!("session-{number}");
        is_allowed(&host.evaluate(&Event::from_json(work::call("t", number, &session))))?;
        host.store().end_session(&session)?;
        if number % 100_000 == 0 {
            sizes.push(format!("{:.1}", resident()? - start));
        }
    }
    print_figure(
        "Sessions that come and go",
        "After each 100,000",
        format_args!("+{} MiB", sizes.join(", ")),
    );

    Ok(())
}
