//! Prints callward's figures beside its peers', as Markdown. Start it through `run`, which builds
//! all that it needs.

mod fresh;
mod memory;
mod peers;
mod processes;
mod scaling;
mod settings;
mod timing;
#[path = "../../work/mod.rs"]
mod work;

use anyhow::Result;

type Section = (&'static str, fn() -> Result<()>);

const SECTIONS: [Section; 15] = [
    // First, since memory that another section has freed would hide any growth.
    ("memory", memory::growth),
    ("allowlist", peers::allowlist),
    ("rules", peers::many_rules),
    ("python", processes::python),
    ("policies", scaling::many_policies),
    ("large", scaling::large_events),
    ("large-memory", processes::large_events),
    ("reading", scaling::reading),
    ("fresh", fresh::instance),
    ("threads", scaling::threads),
    ("hook", processes::hook),
    ("edit", settings::editing),
    ("cold", processes::cold_start),
    ("isolation", settings::isolation),
    ("stores", settings::stores),
];

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    println!("| Work | Engine | Median | 99th percentile | First row's median, over this |");
    println!("|---|---|---|---|---|");
    for (name, measure) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            measure()?;
        }
    }
    Ok(())
}
