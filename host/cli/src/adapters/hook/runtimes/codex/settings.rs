//! Codex's settings, and its trust in a hook.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::adapters::hook::Scope;
use crate::adapters::hook::output::BLOCKING_STATUS;
use crate::adapters::hook::runtime::{Form, JsonForm, SettingsFormat, UserFolder};
use crate::adapters::hook::settings::saving::{self, Readers};
use crate::adapters::hook::settings::{
    self, DID_NOT_RUN, Entry, HookCommand, Installed, Obstacle, RUNTIME_TIMEOUT, json_settings,
    project_files,
};
use crate::io::files;

const CONFIG: &str = "config.toml";
/// What is set in this file, beside the machine's hooks, holds against every `config.toml`.
const REQUIREMENTS: &str = "requirements.toml";
/// The names of the feature that runs hooks.
const FEATURES: [&str; 2] = ["hooks", "codex_hooks"];
/// The timeout of an entry that gives none.
const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

pub(super) const FORMAT: SettingsFormat = SettingsFormat {
    user_folder: UserFolder {
        usual: ".codex",
        variable: "CODEX_HOME",
        moved: "",
    },
    user_file: "hooks.json",
    other_user_files: &[CONFIG],
    project_file: ".codex/hooks.json",
    other_project_file: None,
    reaches_subfolders: true,
    system_file: "/etc/codex/hooks.json",
    form: Form::Json(JsonForm {
        has_groups: true,
        allows_comments: false,
        entry,
    }),
    after_system_install: require_hooks,
    after_system_uninstall: |_| Ok(()),
    obstacles,
};

/// Codex has no setting to block when a hook fails, so the shell blocks in the hook's place.
fn entry(command: &HookCommand) -> Value {
    let fallback = format!("{{ echo '{DID_NOT_RUN}' >&2; exit {BLOCKING_STATUS}; }}");
    json!({
        "type": "command",
        "command": format!("{} || {fallback}", command.shell_line()),
        "timeout": RUNTIME_TIMEOUT.as_secs(),
    })
}

/// Without this, a project's `config.toml` can turn off even the machine's hooks.
fn require_hooks(hooks_file: &Path) -> Result<()> {
    let file = hooks_file.with_file_name(REQUIREMENTS);
    let mut text = if file.exists() {
        files::read_text(&file)?
    } else {
        String::new()
    };
    let requirements: toml::Table =
        toml::from_str(&text).with_context(|| format!("{} is not TOML", file.display()))?;
    if feature(&json!(requirements)) != Some(true) {
        ensure!(
            !requirements.contains_key("features"),
            "The hook is installed, but a project can turn it off. \
             Set `hooks = true` under [features] in {}.",
            file.display()
        );
        text +=
            "\n# Keeps a project's settings from turning hooks off.\n[features]\nhooks = true\n";
    }
    saving::save(&file, text.trim_start(), Readers::Everyone)
}

fn obstacles(hook: &Installed, start: &Path) -> Vec<Obstacle> {
    let system_file = match hook.scope {
        Scope::System => &hook.file,
        Scope::User | Scope::Project => Path::new(FORMAT.system_file),
    };
    let requirements = system_file.with_file_name(REQUIREMENTS);
    let user_config = settings::user_folder(hook.runtime)
        .unwrap_or_default()
        .join(CONFIG);

    // The first file that has the setting decides.
    let mut files = vec![requirements.clone()];
    files.extend(project_files(start, ".codex/config.toml"));
    files.extend([user_config.clone(), system_file.with_file_name(CONFIG)]);
    let mut switches = files
        .iter()
        .filter_map(|file| Some((file, feature(&toml_settings(file))?)));

    let mut found = Vec::from_iter(Obstacle::of_encoding(hook).or_else(|| unknown_key(hook)));
    if let Some((file, false)) = switches.next() {
        found.push(Obstacle::switch(hook, "features.hooks = false", file));
    }
    let required = toml_settings(&requirements);
    if hook.scope != Scope::System {
        if required.get("allow_managed_hooks_only") == Some(&json!(true)) {
            found.push(Obstacle::switch(
                hook,
                "allow_managed_hooks_only",
                &requirements,
            ));
        }
        found.extend(lack_of_trust(hook, &toml_settings(&user_config)));
    } else if feature(&required).is_none() {
        found.push(Obstacle::warning(
            "A project's settings can turn the hook off.",
            format!(
                "Set `hooks = true` under [features] in {}.",
                requirements.display()
            ),
        ));
    }
    found
}

fn unknown_key(hook: &Installed) -> Option<Obstacle> {
    let settings = json_settings(&hook.file);
    let mut keys = settings.as_object()?.keys();
    let key = keys.find(|key| !["hooks", "description"].contains(&key.as_str()))?;
    let file = hook.file.display();
    let problem = format!("Codex does not know the key `{key}`, so it skips {file}.");
    Some(Obstacle::fatal(problem, "Remove that key."))
}

fn lack_of_trust(hook: &Installed, config: &Value) -> Option<Obstacle> {
    let untrusted =
        |problem: &str, remedy: &str| Some(Obstacle::fatal(problem, remedy).about_trust());
    if let Some(project) = hook.project()
        && !is_trusted_project(project, config)
    {
        return untrusted(
            "Codex does not trust this project, so it skips the project's hook.",
            "Start `codex` there, trust the folder, and then trust the hook in /hooks.",
        );
    }
    let remedy = "Start `codex`, and trust callward's hooks in /hooks.";
    for entry in &hook.entries {
        let Some(state) = state_of(hook, entry, config) else {
            return untrusted("Codex skips a new hook until you trust it.", remedy);
        };
        if state.get("enabled") == Some(&json!(false)) {
            let remedy = "Start `codex`, and turn callward's hooks on in /hooks.";
            return Some(Obstacle::fatal("The hook is turned off in Codex.", remedy));
        }
        if state.get("trusted_hash") != Some(&json!(hash(entry))) {
            return untrusted(
                "The hook has changed, and Codex skips it until you trust it again.",
                remedy,
            );
        }
    }
    None
}

fn is_trusted_project(project: &Path, config: &Value) -> bool {
    let level = project.ancestors().find_map(|folder| {
        config
            .get("projects")?
            .get(folder.to_str()?)?
            .get("trust_level")
    });
    level.is_some_and(|level| level == "trusted")
}

/// What Codex has noted about an entry, under its file, its event and its place.
fn state_of<'a>(hook: &Installed, entry: &Entry, config: &'a Value) -> Option<&'a Value> {
    let (group, index) = entry.place;
    let in_real_folder = || {
        Some(
            hook.file
                .parent()?
                .canonicalize()
                .ok()?
                .join(hook.file.file_name()?),
        )
    };
    let spellings: [Option<PathBuf>; 2] = [Some(hook.file.clone()), in_real_folder()];
    spellings.into_iter().flatten().find_map(|file| {
        let key = format!(
            "{}:{}:{group}:{index}",
            file.display(),
            snake_case(entry.event)
        );
        config.pointer("/hooks/state")?.get(key)
    })
}

/// The hash by which Codex knows an entry: that of its meaning, as JSON with sorted keys.
fn hash(entry: &Entry) -> String {
    let mut handler = Map::new();
    handler.insert("async".to_owned(), json!(false));
    handler.insert("timeout".to_owned(), json!(DEFAULT_TIMEOUT_SECONDS));
    handler.extend(entry.fields.as_object().cloned().unwrap_or_default());
    let mut identity = Map::new();
    identity.insert("event_name".to_owned(), json!(snake_case(entry.event)));
    identity.insert("hooks".to_owned(), json!([handler]));
    if let Some(matcher) = entry
        .matcher
        .as_ref()
        .filter(|_| entry.event.ends_with("ToolUse"))
    {
        identity.insert("matcher".to_owned(), json!(matcher));
    }
    let mut identity = Value::Object(identity);
    identity.sort_all_objects();
    format!(
        "sha256:{}",
        hex::encode(Sha256::digest(identity.to_string()))
    )
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// Whether some settings turn hooks on or off, if they say.
fn feature(settings: &Value) -> Option<bool> {
    let features = settings.get("features")?;
    FEATURES
        .iter()
        .find_map(|name| features.get(name)?.as_bool())
}

/// The settings in a file of TOML. With one that cannot be read, Codex does not start.
fn toml_settings(file: &Path) -> Value {
    let text = files::read_text(file).unwrap_or_default();
    toml::from_str(&text).unwrap_or_default()
}
