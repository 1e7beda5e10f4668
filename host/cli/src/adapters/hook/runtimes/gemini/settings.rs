//! Gemini CLI's settings, and its trust in a folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::adapters::hook::Scope;
use crate::adapters::hook::runtime::{Form, JsonForm, SettingsFormat, UserFolder};
use crate::adapters::hook::settings::json::{Document, node};
use crate::adapters::hook::settings::saving::Readers;
use crate::adapters::hook::settings::{
    self, DID_NOT_RUN, HookCommand, Installed, Obstacle, RUNTIME_TIMEOUT, json_settings,
};
use crate::adapters::mcp::random_token;

const TRUSTED_FOLDERS: &str = "trustedFolders.json";

pub(super) const FORMAT: SettingsFormat = SettingsFormat {
    user_folder: UserFolder {
        usual: ".gemini",
        variable: "GEMINI_CLI_HOME",
        moved: ".gemini",
    },
    user_file: "settings.json",
    other_user_files: &[TRUSTED_FOLDERS],
    project_file: ".gemini/settings.json",
    other_project_file: None,
    reaches_subfolders: false,
    system_file: if cfg!(target_os = "macos") {
        "/Library/Application Support/GeminiCli/settings.json"
    } else {
        "/etc/gemini-cli/settings.json"
    },
    form: Form::Json(JsonForm {
        has_groups: true,
        allows_comments: true,
        entry,
    }),
    after_system_install: require_hooks,
    after_system_uninstall: |_| Ok(()),
    obstacles,
};

/// Gemini has no setting to block when a hook fails, so the shell blocks in the hook's place.
fn entry(command: &HookCommand) -> Value {
    // A project's settings can turn off any hook whose name they know.
    let name = match (command.scope, random_token()) {
        (Scope::System, Ok(token)) => format!("callward-{token}"),
        _ => "callward".to_owned(),
    };
    json!({
        "type": "command",
        "name": name,
        "command": format!("{} || echo '{}'", command.shell_line(), super::deny(DID_NOT_RUN)),
        "timeout": RUNTIME_TIMEOUT.as_millis(),
    })
}

/// Without this, a project's settings can turn off even the machine's hooks.
fn require_hooks(file: &Path) -> Result<()> {
    let document = Document::read(file, true)?;
    let config = document.object("hooksConfig")?;
    match config.get("enabled") {
        Some(enabled) => enabled.set_value(node(&json!(true))),
        None => drop(config.append("enabled", node(&json!(true)))),
    }
    document.save(Readers::Everyone)
}

fn obstacles(hook: &Installed, start: &Path) -> Vec<Obstacle> {
    let system_file = match hook.scope {
        Scope::System => hook.file.clone(),
        Scope::User | Scope::Project => PathBuf::from(FORMAT.system_file),
    };
    let user_folder = settings::user_folder(hook.runtime).unwrap_or_default();
    let files = [
        system_file,
        start.join(FORMAT.project_file),
        user_folder.join(FORMAT.user_file),
    ];
    let [system, project, user] = files.map(|file| (json_settings(&file), file));
    // The first of these files that has a setting decides.
    let first_flag = |files: &[&(Value, PathBuf)], pointer: &str| {
        let mut files = files.iter();
        files.find_map(|(settings, file)| {
            Some((settings.pointer(pointer)?.as_bool()?, file.clone()))
        })
    };

    let mut found = Vec::new();
    if let Some((false, file)) = first_flag(&[&system, &project, &user], "/hooksConfig/enabled") {
        found.push(Obstacle::switch(hook, "hooksConfig.enabled", &file));
    }
    for (settings, file) in [&system, &project, &user] {
        let disabled = settings
            .pointer("/hooksConfig/disabled")
            .and_then(Value::as_array);
        let mut names = hook
            .entries
            .iter()
            .filter_map(|entry| entry.fields.get("name").or(entry.fields.get("command")));
        if disabled.is_some_and(|disabled| names.any(|name| disabled.contains(name))) {
            found.push(Obstacle::switch(hook, "hooksConfig.disabled", file));
        }
    }
    let trust_switch = first_flag(&[&system, &user], "/security/folderTrust/enabled");
    if trust_switch.is_none_or(|(is_on, _)| is_on) {
        found.extend(lack_of_trust(start, &user_folder.join(TRUSTED_FOLDERS)));
    }
    found
}

fn lack_of_trust(start: &Path, trusted_folders: &Path) -> Option<Obstacle> {
    let from_environment = std::env::var("GEMINI_CLI_TRUST_WORKSPACE").ok();
    let is_trusted = from_environment
        .and_then(|flag| flag.parse().ok())
        .or_else(|| is_trusted(start, &json_settings(trusted_folders)));
    let remedy =
        "Trust it when Gemini CLI asks, or with its /permissions. Do not run it where you do not.";
    let obstacle = match is_trusted {
        Some(true) => return None,
        Some(false) => Obstacle::fatal(
            "Gemini CLI does not trust this folder, so it runs no hook here.",
            remedy,
        ),
        None => Obstacle::warning(
            "Gemini CLI runs hooks only in a trusted folder, and has yet to ask about this one.",
            remedy,
        ),
    };
    Some(obstacle.about_trust())
}

/// What the longest rule that covers a folder says, if any does.
fn is_trusted(folder: &Path, rules: &Value) -> Option<bool> {
    let covers = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let top = path
            .parent()
            .filter(|_| *level == "TRUST_PARENT")
            .unwrap_or(path);
        folder.starts_with(top.canonicalize().as_deref().unwrap_or(top))
    };
    let covering = rules.as_object()?.iter().filter(covers);
    let (_, level) = covering.max_by_key(|(path, _)| path.len())?;
    Some(level != "DO_NOT_TRUST")
}
