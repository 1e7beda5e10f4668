//! Claude Code's settings.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::adapters::hook::Scope;
use crate::adapters::hook::runtime::{Form, JsonForm, SettingsFormat, UserFolder};
use crate::adapters::hook::settings::{
    self, HookCommand, Installed, Obstacle, RUNTIME_TIMEOUT, json_settings,
};

const LOCAL_FILE: &str = ".claude/settings.local.json";

pub(super) const FORMAT: SettingsFormat = SettingsFormat {
    user_folder: UserFolder {
        usual: ".claude",
        variable: "CLAUDE_CONFIG_DIR",
        moved: "",
    },
    user_file: "settings.json",
    other_user_files: &[".claude.json"],
    project_file: ".claude/settings.json",
    other_project_file: Some(LOCAL_FILE),
    reaches_subfolders: false,
    system_file: if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode/managed-settings.json"
    } else {
        "/etc/claude-code/managed-settings.json"
    },
    form: Form::Json(JsonForm {
        has_groups: true,
        allows_comments: false,
        entry,
    }),
    after_system_install: |_| Ok(()),
    after_system_uninstall: |_| Ok(()),
    obstacles,
};

fn entry(command: &HookCommand) -> Value {
    // Copilot CLI reads a project's entry too, and it ignores `args`.
    let mut entry = match command.scope {
        Scope::Project => json!({"command": command.shell_line()}),
        Scope::System | Scope::User => {
            json!({"command": command.program, "args": command.arguments})
        }
    };
    if let Value::Object(fields) = &mut entry {
        fields.insert("type".to_owned(), json!("command"));
        fields.insert("timeout".to_owned(), json!(RUNTIME_TIMEOUT.as_secs()));
        fields.insert("onFailure".to_owned(), json!("block"));
    }
    entry
}

fn obstacles(hook: &Installed, start: &Path) -> Vec<Obstacle> {
    let managed = PathBuf::from(FORMAT.system_file);
    let mut found = Vec::new();
    // The first file that has the setting decides.
    let mut files = vec![managed.clone()];
    if hook.scope != Scope::System {
        files.extend([start.join(LOCAL_FILE), start.join(FORMAT.project_file)]);
        files.extend(settings::path(hook.runtime, Scope::User));
        files.push(hook.file.clone());
        found.extend(simple_mode(hook));
        if json_settings(&managed).get("allowManagedHooksOnly") == Some(&json!(true)) {
            found.push(Obstacle::switch(hook, "allowManagedHooksOnly", &managed));
        }
    }
    let mut switches = files.iter().filter_map(|file| {
        let is_off = json_settings(file).get("disableAllHooks")?.as_bool()?;
        Some((file, is_off))
    });
    if let Some((file, true)) = switches.next() {
        found.push(Obstacle::switch(hook, "disableAllHooks", file));
    }
    let has_arguments = hook
        .entries
        .iter()
        .any(|entry| entry.fields.get("args").is_some());
    if hook.scope == Scope::Project && has_arguments {
        found.push(Obstacle::warning(
            "The entry has `args`, which makes Copilot CLI deny every call in this project.",
            hook.advice_to_reinstall(),
        ));
    }
    found
}

/// This variable does what `--bare` does, if a shell or the user's settings set it.
fn simple_mode(hook: &Installed) -> Option<Obstacle> {
    const VARIABLE: &str = "CLAUDE_CODE_SIMPLE";
    let is_on = |text: &str| ["1", "true", "yes", "on"].contains(&&*text.trim().to_lowercase());
    let sets_it = |file: &PathBuf| {
        let settings = json_settings(file);
        let value = settings.get("env").and_then(|all| all.get(VARIABLE));
        value.is_some_and(|value| is_on(value.to_string().trim_matches('"')))
    };
    if let Some(file) = settings::path(hook.runtime, Scope::User)
        .ok()
        .filter(sets_it)
    {
        return Some(Obstacle::switch(hook, VARIABLE, &file));
    }
    let problem = format!("{VARIABLE} in the environment turns the hook off.");
    let is_set = std::env::var(VARIABLE).is_ok_and(|text| is_on(&text));
    is_set.then(|| Obstacle::fatal(problem, "Unset it."))
}
