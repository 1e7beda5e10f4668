//! Prints callward's figures beside its peers', as Markdown. Start it through `run`, which builds
//! all that it needs.

mod bindings;
mod fresh;
mod hook;
mod languages;
mod large;
mod peers;
mod process;
mod starter;
mod stores;
mod table;
mod timing;
#[path = "../../work/mod.rs"]
mod work;

use anyhow::{Result, ensure};

type Section = (&'static str, fn() -> Result<()>);

const SECTIONS: [Section; 16] = [
    ("starter", starter::everyday),
    ("hook", hook::warm_hook),
    ("policies", hook::many_policies),
    ("cold", hook::cold_hook),
    ("large", large::time),
    ("memory", large::memory),
    ("allowlist", peers::allowlist),
    ("rules", peers::many_rules),
    ("configured", fresh::costly_configuration),
    ("fresh", fresh::instance),
    ("threads", stores::threads),
    ("stores", stores::each),
    ("python", bindings::python),
    ("node", bindings::node),
    ("interpreted", languages::interpreted),
    ("compiled", languages::compiled),
];

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let names = SECTIONS.map(|(name, _)| name);
    for name in &wanted {
        ensure!(names.contains(&&**name), "`{name}` is none of {names:?}");
    }
    table::print_head();
    for (name, measure) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            measure()?;
        }
    }
    Ok(())
}
