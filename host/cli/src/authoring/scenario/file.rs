//! Finds and reads `NAME.test.toml` files.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use toml::value::{Datetime, Offset};
use walkdir::WalkDir;

use super::CheckedStep;
use super::step::Step;
use crate::io::files;

const FILE_SUFFIX: &str = ".test.toml";
const DEFAULT_START: &str = "2026-01-01T09:00:00Z";
const DEFAULT_CONTEXT: [(&str, &str); 3] = [
    ("session", "test"),
    ("workspace", "/workspace"),
    ("home", "/home/user"),
];

/// A file of scenarios, all of which have been checked.
pub(crate) struct File {
    path: PathBuf,
    text: String,
    pub(crate) scenarios: Vec<super::Scenario>,
}

/// A file as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    #[serde(default)]
    context: Map<String, Value>,
    scenario: Vec<Scenario>,
}

/// A scenario as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    start: Option<String>,
    #[serde(default)]
    context: Map<String, Value>,
    steps: Vec<Spanned<Step>>,
}

/// Reads the scenario files in a folder and below it, in the order of their paths.
pub(crate) fn read_folder(folder: &Path) -> Result<Vec<File>> {
    find_files(folder)?.into_iter().map(File::read).collect()
}

fn find_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1);
    let mut paths = Vec::new();
    for entry in walk
        .into_iter()
        .filter_entry(|entry| !is_hidden(entry.path()))
    {
        match entry {
            Ok(entry) => paths.push(entry.into_path()),
            Err(error) if error.depth() == 0 => return Err(error.into()),
            // The policies have loaded, so this is something that they ignore, such as
            // `lost+found`. If it is a broken link to scenarios, reading it will report that.
            Err(error) => paths.extend(error.path().map(Path::to_owned)),
        }
    }
    paths.retain(|path| !is_hidden(path) && lowercase_name(path).ends_with(FILE_SUFFIX));
    paths.sort();
    Ok(paths)
}

fn is_hidden(path: &Path) -> bool {
    lowercase_name(path).starts_with('.')
}

fn lowercase_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().to_lowercase()
}

impl File {
    fn read(path: PathBuf) -> Result<Self> {
        let text = files::read_text(&path)?;
        let content: Content = toml::from_str(&text).with_context(|| path.display().to_string())?;
        let mut context = Map::new();
        for (key, value) in DEFAULT_CONTEXT {
            context.insert(key.to_owned(), value.into());
        }
        context.extend(content.context);

        let mut file = Self {
            path,
            text,
            scenarios: Vec::new(),
        };
        for written in content.scenario {
            let scenario = file.check(written, context.clone())?;
            file.scenarios.push(scenario);
        }
        Ok(file)
    }

    /// Checks one of the file's scenarios, whose own context is added to `context`.
    fn check(&self, written: Scenario, mut context: Map<String, Value>) -> Result<super::Scenario> {
        let path = self.path.display();
        let name = written.name;
        ensure!(!written.steps.is_empty(), "{path}: `{name}` has no steps");
        let start = parse_time(written.start.as_deref().unwrap_or(DEFAULT_START))
            .with_context(|| format!("{path}: `start` of `{name}`"))?;
        context.extend(written.context);

        let mut steps = Vec::new();
        for step in written.steps {
            let offset = step.span().start;
            let action = step
                .get_ref()
                .action()
                .map_err(|mistake| anyhow!("{}: {mistake}", self.location(offset)))?;
            steps.push(CheckedStep { offset, action });
        }
        Ok(super::Scenario {
            name,
            start,
            context,
            steps,
        })
    }

    /// The `path:line` of an offset in the file.
    pub(crate) fn location(&self, offset: usize) -> String {
        let before = self.text.bytes().take(offset);
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        format!("{}:{line}", self.path.display())
    }
}

/// Reads an RFC 3339 time, in UTC or with an offset.
fn parse_time(text: &str) -> Result<SystemTime, humantime::TimestampError> {
    // humantime reads only UTC, so TOML's own type takes an offset off first.
    if let Ok(mut time) = text.parse::<Datetime>()
        && let Some(Offset::Custom { minutes }) = time.offset
    {
        time.offset = Some(Offset::Z);
        let local = humantime::parse_rfc3339(&time.to_string())?;
        let offset = Duration::from_mins(minutes.unsigned_abs().into());
        let utc = if minutes < 0 {
            local + offset
        } else {
            local - offset
        };
        return Ok(utc);
    }
    humantime::parse_rfc3339(text)
}
