//! Copilot CLI's settings.

use std::path::Path;

use serde_json::{Value, json};

use crate::adapters::hook::Scope;
use crate::adapters::hook::runtime::{Form, JsonForm, SettingsFormat, UserFolder};
use crate::adapters::hook::settings::{
    self, DID_NOT_RUN, HookCommand, Installed, Obstacle, RUNTIME_TIMEOUT, json_settings,
    project_files,
};

/// The user's settings, and what it has noted for itself.
const USER_FILES: [&str; 2] = ["settings.json", "config.json"];
/// The settings of a project that it reads. The first that has a setting decides.
const PROJECT_FILES: [&str; 4] = [
    ".github/copilot/settings.local.json",
    ".github/copilot/settings.json",
    ".claude/settings.local.json",
    ".claude/settings.json",
];

pub(super) const FORMAT: SettingsFormat = SettingsFormat {
    user_folder: UserFolder {
        usual: ".copilot",
        variable: "COPILOT_HOME",
        moved: "",
    },
    user_file: "hooks/callward.json",
    other_user_files: &USER_FILES,
    project_file: ".github/hooks/callward.json",
    other_project_file: None,
    reaches_subfolders: true,
    system_file: "/etc/github-copilot/policy.d/callward.json",
    form: Form::Json(JsonForm {
        has_groups: false,
        allows_comments: false,
        entry,
    }),
    after_system_install: |_| Ok(()),
    after_system_uninstall: |_| Ok(()),
    obstacles,
};

/// It blocks only a call when a hook fails, so the shell blocks in the hook's place.
fn entry(command: &HookCommand) -> Value {
    json!({
        "type": "command",
        "bash": format!("{} || echo '{}'", command.shell_line(), super::deny_unknown(DID_NOT_RUN)),
        "timeoutSec": RUNTIME_TIMEOUT.as_secs(),
    })
}

fn obstacles(hook: &Installed, start: &Path) -> Vec<Obstacle> {
    let mut found = Vec::from_iter(Obstacle::of_encoding(hook));
    if hook.scope == Scope::System {
        return found;
    }
    let user_folder = settings::user_folder(hook.runtime).unwrap_or_default();
    let user_files = USER_FILES.map(|name| user_folder.join(name));
    let switch = |file: &Path| json_settings(file).get("disableAllHooks")?.as_bool();

    let files: Vec<_> = PROJECT_FILES
        .iter()
        .flat_map(|name| project_files(start, name))
        .collect();
    let deciding = files.iter().find(|file| switch(file).is_some());
    for file in deciding.into_iter().chain([&hook.file]) {
        if switch(file) == Some(true) {
            found.push(Obstacle::switch(hook, "disableAllHooks", file));
        }
    }
    if hook.scope == Scope::Project && !user_files.iter().any(|file| trusts(file, start)) {
        let obstacle = Obstacle::fatal(
            "Copilot CLI does not trust this folder, so it skips the project's hook.",
            "Start `copilot` here, and have it remember the folder as trusted.",
        );
        found.push(obstacle.about_trust());
    }
    found
}

fn trusts(file: &Path, folder: &Path) -> bool {
    let settings = json_settings(file);
    let trusted = settings.get("trustedFolders").and_then(Value::as_array);
    let mut tops = trusted.into_iter().flatten().filter_map(Value::as_str);
    tops.any(|top| folder.starts_with(top))
}
