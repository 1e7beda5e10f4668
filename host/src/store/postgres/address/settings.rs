//! The value of each keyword: the URL's last, or else the environment's.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::keywords::{Accepts, KEYWORDS, Keyword};
use super::url;

pub(super) struct Settings(HashMap<&'static str, Setting>);

struct Setting {
    /// The keyword or the variable that gave the value.
    source: &'static str,
    /// Bytes, because a password need not be UTF-8.
    value: Vec<u8>,
}

impl Settings {
    /// Fails if a keyword has a value that the table of keywords does not accept.
    pub(super) fn read(url: &str) -> Result<Self, String> {
        // From the lowest precedence to the highest.
        let mut settings = HashMap::new();
        if env::var_os("PGREQUIRESSL")
            .is_some_and(|value| value.as_encoded_bytes().starts_with(b"1"))
        {
            settings.insert(
                "sslmode",
                Setting {
                    source: "PGREQUIRESSL",
                    value: b"require".to_vec(),
                },
            );
        }
        for keyword in KEYWORDS {
            if let Some(variable) = keyword.variable
                && let Some(value) = env::var_os(variable)
            {
                settings.insert(
                    keyword.name,
                    Setting {
                        source: variable,
                        value: value.into_encoded_bytes(),
                    },
                );
            }
        }
        for (keyword, value) in url::parse(url)? {
            settings.insert(
                keyword,
                Setting {
                    source: keyword,
                    value,
                },
            );
        }
        for keyword in KEYWORDS {
            if let Some(setting) = settings.get(keyword.name) {
                setting.check(keyword)?;
            }
        }
        Ok(Self(settings))
    }

    /// The name under which the user gave this keyword, for a message.
    pub(super) fn source(&self, keyword: &'static str) -> &'static str {
        self.0
            .get(keyword)
            .map_or(keyword, |setting| setting.source)
    }

    /// As in libpq, an empty value hides the environment's and asks for the default.
    pub(super) fn bytes(&self, keyword: &'static str) -> Option<&[u8]> {
        debug_assert!(
            super::keywords::find(keyword).is_some(),
            "{keyword} is not in the table of keywords"
        );
        self.0
            .get(keyword)
            .map(|setting| setting.value.as_slice())
            .filter(|value| !value.is_empty())
    }

    pub(super) fn text(&self, keyword: &'static str) -> Result<Option<&str>, String> {
        let text = self.bytes(keyword).map(str::from_utf8).transpose();
        text.map_err(|_| format!("`{}` is not UTF-8", self.source(keyword)))
    }

    pub(super) fn integer(&self, keyword: &'static str) -> Result<Option<i32>, String> {
        let integer = self
            .text(keyword)?
            .map(|text| text.trim().parse())
            .transpose();
        integer.map_err(|_| format!("`{}` is not a whole number", self.source(keyword)))
    }

    /// Zero or less asks for the default.
    pub(super) fn positive(&self, keyword: &'static str) -> Result<Option<u32>, String> {
        Ok(self
            .integer(keyword)?
            .filter(|integer| *integer > 0)
            .map(i32::unsigned_abs))
    }

    pub(super) fn seconds(&self, keyword: &'static str) -> Result<Option<Duration>, String> {
        Ok(self
            .positive(keyword)?
            .map(|seconds| Duration::from_secs(seconds.into())))
    }

    /// The file that the keyword names, or else its default in the home folder. It need not exist.
    pub(super) fn path_or_in_home(
        &self,
        keyword: &'static str,
        default: &str,
    ) -> Result<Option<PathBuf>, String> {
        Ok(self
            .text(keyword)?
            .map(PathBuf::from)
            .or_else(|| in_home(default)))
    }
}

impl Setting {
    fn check(&self, keyword: &Keyword) -> Result<(), String> {
        let source = self.source;
        match keyword.accepts {
            _ if self.value.contains(&0) => Err(format!("`{source}` holds a zero byte")),
            Accepts::OneOf(values)
                if !values.iter().any(|value| value.as_bytes() == self.value) =>
            {
                Err(format!(
                    "`{source}` has a value that callward does not support; use one of: {}",
                    values.join(", ")
                ))
            }
            Accepts::Nothing if !self.value.is_empty() => Err(format!(
                "`{source}` is set, and callward does not support it"
            )),
            _ => Ok(()),
        }
    }
}

pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(path))
}
