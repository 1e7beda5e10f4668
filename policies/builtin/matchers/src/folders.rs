//! The folders that an event's context names.

use callward_policy::{Error, Event, Facts};

/// The [`folder_paths`] of the workspace. The working directory stands in if there is none.
///
/// # Errors
///
/// Fails if the context has something other than text there.
pub fn workspace_paths(event: &Event, facts: &Facts) -> Result<Vec<String>, Error> {
    let workspace = folder_paths(event, facts, "/context/workspace")?;
    if workspace.is_empty() {
        return folder_paths(event, facts, "/context/cwd");
    }
    Ok(workspace)
}

/// The paths of the folder that the event names at this pointer, the resolved one first.
///
/// # Errors
///
/// Fails if the event has something other than text there.
pub fn folder_paths(event: &Event, facts: &Facts, pointer: &str) -> Result<Vec<String>, Error> {
    let given = match event.get::<String>(pointer)? {
        Some(path) if path.starts_with('/') => path,
        _ => return Ok(Vec::new()),
    };
    let names = split(&given);
    let link = facts.links.iter().find(|link| split(&link.path) == names);
    Ok(match link {
        Some(link) => vec![link.target.clone(), given],
        None => vec![given],
    })
}

/// The names in a path, with `.` and `..` applied.
pub fn split(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => {
                names.pop();
            }
            name => names.push(name),
        }
    }
    names
}
