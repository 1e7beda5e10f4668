//! The value of each keyword: the last one in the URL, or else the one in the environment.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::keywords::{self, Accepts, KEYWORDS, Keyword};
use super::url;

/// libpq's old way to say `PGSSLMODE=require`.
const REQUIRE_SSL_VARIABLE: &str = "PGREQUIRESSL";

/// The settings by keyword.
pub(super) struct Settings(HashMap<&'static str, Setting>);

struct Setting {
    /// The keyword or the variable that gave the value.
    source: &'static str,
    /// It is bytes, because a password need not be UTF-8.
    value: Vec<u8>,
}

impl Settings {
    /// Fails if a keyword has a value that the table of keywords does not accept.
    pub(super) fn read(url: &str) -> Result<Self, String> {
        // They are set from the lowest precedence to the highest.
        let mut settings = Self(HashMap::new());
        if variable(REQUIRE_SSL_VARIABLE).is_some_and(|value| value.starts_with(b"1")) {
            settings.set("sslmode", REQUIRE_SSL_VARIABLE, b"require".to_vec());
        }
        for keyword in KEYWORDS {
            if let Some(name) = keyword.variable
                && let Some(value) = variable(name)
            {
                settings.set(keyword.name, name, value);
            }
        }
        for (keyword, value) in url::parse(url)? {
            settings.set(keyword, keyword, value);
        }

        for keyword in KEYWORDS {
            if let Some(setting) = settings.0.get(keyword.name) {
                setting.check(keyword)?;
            }
        }
        Ok(settings)
    }

    fn set(&mut self, keyword: &'static str, source: &'static str, value: Vec<u8>) {
        self.0.insert(keyword, Setting { source, value });
    }

    /// The name under which the user gave this keyword, for a message.
    pub(super) fn source(&self, keyword: &'static str) -> &'static str {
        match self.0.get(keyword) {
            Some(setting) => setting.source,
            None => keyword,
        }
    }

    /// A message that names a setting as the user gave it, and says what is wrong with it.
    pub(super) fn problem(&self, keyword: &'static str, why: &str) -> String {
        format!("`{}` {why}", self.source(keyword))
    }

    /// As in libpq, an empty value hides the environment's and asks for the default.
    pub(super) fn bytes(&self, keyword: &'static str) -> Option<&[u8]> {
        debug_assert!(
            keywords::find(keyword).is_some(),
            "{keyword} is not in the table of keywords"
        );
        let value = self.0.get(keyword)?.value.as_slice();
        if value.is_empty() { None } else { Some(value) }
    }

    pub(super) fn text(&self, keyword: &'static str) -> Result<Option<&str>, String> {
        let Some(bytes) = self.bytes(keyword) else {
            return Ok(None);
        };
        match str::from_utf8(bytes) {
            Ok(text) => Ok(Some(text)),
            Err(_) => Err(self.problem(keyword, "is not UTF-8")),
        }
    }

    pub(super) fn integer(&self, keyword: &'static str) -> Result<Option<i32>, String> {
        let Some(text) = self.text(keyword)? else {
            return Ok(None);
        };
        match text.trim().parse() {
            Ok(integer) => Ok(Some(integer)),
            Err(_) => Err(self.problem(keyword, "is not a whole number")),
        }
    }

    /// Zero or less asks for the default.
    pub(super) fn positive(&self, keyword: &'static str) -> Result<Option<u32>, String> {
        match self.integer(keyword)? {
            Some(integer @ 1..) => Ok(Some(integer.unsigned_abs())),
            _ => Ok(None),
        }
    }

    pub(super) fn seconds(&self, keyword: &'static str) -> Result<Option<Duration>, String> {
        let seconds = self.positive(keyword)?;
        Ok(seconds.map(|seconds| Duration::from_secs(seconds.into())))
    }

    /// The items of a list with commas. An item may be empty, which asks for its default.
    pub(super) fn list(&self, keyword: &'static str) -> Result<Vec<&str>, String> {
        match self.text(keyword)? {
            Some(list) => Ok(list.split(',').collect()),
            None => Ok(Vec::new()),
        }
    }

    /// The file that the keyword names, or else its default in the home folder. It need not exist.
    pub(super) fn path_or_in_home(
        &self,
        keyword: &'static str,
        default: &str,
    ) -> Result<Option<PathBuf>, String> {
        match self.text(keyword)? {
            Some(path) => Ok(Some(path.into())),
            None => Ok(in_home(default)),
        }
    }
}

impl Setting {
    fn check(&self, keyword: &Keyword) -> Result<(), String> {
        let Self { source, value } = self;
        if value.contains(&0) {
            return Err(format!("`{source}` holds a zero byte"));
        }
        match keyword.accepts {
            Accepts::OneOf(choices) if !choices.iter().any(|choice| choice.as_bytes() == value) => {
                let choices = choices.join(", ");
                Err(format!(
                    "`{source}` has a value that callward does not support; use one of: {choices}"
                ))
            }
            Accepts::Nothing if !value.is_empty() => Err(format!(
                "`{source}` is set, and callward does not support it"
            )),
            _ => Ok(()),
        }
    }
}

fn variable(name: &str) -> Option<Vec<u8>> {
    Some(env::var_os(name)?.into_encoded_bytes())
}

pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(path))
}
