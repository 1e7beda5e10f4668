//! opencode's settings.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::adapters::hook::Scope;
use crate::adapters::hook::runtime::{Form, SettingsFormat, UserFolder};
use crate::adapters::hook::settings::json::{Document, node};
use crate::adapters::hook::settings::saving::Readers;
use crate::adapters::hook::settings::{Installed, Obstacle, json_settings};

/// The machine's plugins are loaded only if this file, which is beside them, lists them.
const CONFIG: &str = "opencode.json";

pub(super) const FORMAT: SettingsFormat = SettingsFormat {
    user_folder: UserFolder {
        usual: ".config/opencode",
        variable: "XDG_CONFIG_HOME",
        moved: "opencode",
    },
    user_file: "plugins/callward.js",
    other_user_files: &[CONFIG],
    project_file: ".opencode/plugins/callward.js",
    other_project_file: None,
    reaches_subfolders: true,
    system_file: if cfg!(target_os = "macos") {
        "/Library/Application Support/opencode/callward.js"
    } else {
        "/etc/opencode/callward.js"
    },
    form: Form::Plugin(include_str!("plugin.js")),
    after_system_install: list,
    after_system_uninstall: unlist,
    obstacles,
};

fn list(plugin: &Path) -> Result<()> {
    let file = plugin.with_file_name(CONFIG);
    let document = Document::read(&file, true)?;
    if !is_listed(plugin) {
        document
            .list(&document.top, "plugin")?
            .append(node(&listing(plugin)));
    }
    document.save(Readers::Everyone)
}

fn unlist(plugin: &Path) -> Result<()> {
    if !is_listed(plugin) {
        return Ok(());
    }
    let file = plugin.with_file_name(CONFIG);
    let document = Document::read(&file, true)?;
    for item in document.list(&document.top, "plugin")?.elements() {
        if item.to_serde_value() == Some(listing(plugin)) {
            item.remove();
        }
    }
    document.save(Readers::AsUsual)
}

fn listing(plugin: &Path) -> Value {
    let name = plugin.file_name().unwrap_or_default();
    json!(format!("./{}", name.display()))
}

fn is_listed(plugin: &Path) -> bool {
    let settings = json_settings(&plugin.with_file_name(CONFIG));
    let listed = settings.get("plugin").and_then(Value::as_array);
    listed.is_some_and(|listed| listed.contains(&listing(plugin)))
}

fn obstacles(hook: &Installed, _: &Path) -> Vec<Obstacle> {
    let mut variables = vec!["OPENCODE_PURE"];
    if hook.scope == Scope::Project {
        variables.push("OPENCODE_DISABLE_PROJECT_CONFIG");
    }
    let mut found = Vec::new();
    for name in variables {
        if std::env::var(name).is_ok_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
        {
            let problem = format!("{name} is set, so opencode does not load the plugin.");
            found.push(Obstacle::fatal(problem, "Take it out of the environment."));
        }
    }
    if hook.scope == Scope::System && !is_listed(&hook.file) {
        let config = hook.file.with_file_name(CONFIG);
        let problem = format!(
            "{} does not list the plugin, or cannot be read.",
            config.display()
        );
        found.push(Obstacle::fatal(problem, hook.advice_to_reinstall()));
    }
    found
}
