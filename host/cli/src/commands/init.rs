//! `callward init`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::io::files;
use crate::io::terminal::{self, GREEN, Safe};
use crate::open::{self, StoreOption};

macro_rules! starter {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../embedded/starter/", $name)))),*] };
}

const STARTER: [(&str, &str); 8] = starter!(
    "callward.toml",
    "env-files.toml",
    "limits.toml",
    "permissions.toml",
    "protect.toml",
    "secrets-in-calls.toml",
    "secrets-in-results.toml",
    "starter.test.toml"
);

/// The lines of `protect.toml` that this machine's own paths are added after.
const STORE_LINE: &str = "    \"~/.local/state/callward\",\n";
const CACHE_LINE: &str = "    \"~/.cache/callward\",\n";

#[derive(Args)]
pub(crate) struct Init {
    /// The folder to make
    #[arg(default_value = "policies")]
    folder: PathBuf,
    #[command(flatten)]
    store: StoreOption,
}

impl Init {
    pub(super) fn run(self) -> Result<()> {
        // The star also covers SQLite's side files.
        let store = self.store.path().ok().filter(|store| !open::is_url(store));
        let store = store.map(|store| lines(&store, "*")).unwrap_or_default();
        let others = [
            Some(self.folder.clone()),
            callward::user_cache_dir(),
            crate::own_path().ok(),
        ];
        let others: String = others
            .iter()
            .flatten()
            .map(|path| lines(path, ""))
            .collect();
        let own = |(name, text): (&str, &str)| {
            let text = text.replace(STORE_LINE, &format!("{STORE_LINE}{store}"));
            (
                name.to_owned(),
                text.replace(CACHE_LINE, &format!("{CACHE_LINE}{others}")),
            )
        };
        files::write_new(&self.folder, &STARTER.map(own))?;
        let folder = Safe(self.folder.display());
        Ok(writeln!(
            terminal::out(),
            "{GREEN}Made{GREEN:#} {folder}. Start with permissions.toml, and check your edits with:\n\n  callward test --policies {folder}\n\n\
             protect.toml names the folder by its full path. If you move the folder, change that too."
        )?)
    }
}

/// A path as items of a TOML list: as it is named, and as it is once links are followed.
fn lines(path: &Path, ending: &str) -> String {
    let Ok(named) = std::path::absolute(path) else {
        return String::new();
    };
    let resolved = named.ancestors().find_map(|base| {
        Some(
            base.canonicalize()
                .ok()?
                .join(named.strip_prefix(base).ok()?),
        )
    });
    let mut paths: Vec<PathBuf> = [Some(named), resolved]
        .into_iter()
        .flatten()
        .map(|path| path.components().collect())
        .collect();
    paths.retain(|path| !path.iter().any(|name| name == ".."));
    paths.dedup();
    let literal = |c: char| match c {
        '*' | '?' | '[' | ']' => format!("[{c}]"),
        '{' | '}' | '\\' => "?".to_owned(),
        c => c.to_string(),
    };
    let pattern = |path: &PathBuf| {
        path.to_string_lossy()
            .chars()
            .map(literal)
            .collect::<String>()
            + ending
    };
    paths
        .iter()
        .map(|path| format!("    {},\n", toml::Value::from(pattern(path))))
        .collect()
}
