//! The values that the operator trusts in every session.

use std::collections::BTreeMap;

use callward_commands::{CommandPattern, Invocation};
use callward_matchers::HostPattern;
use callward_policy::ConfigError;

use crate::config::{HOST, Kind, Texts, URL};
use crate::link::Link;
use crate::text;
use crate::tools::Tools;

/// The kind that holds the preset's patterns for commands.
const COMMAND: &str = "command";

#[derive(Default)]
pub(crate) struct Allow {
    hosts: Vec<HostPattern>,
    commands: Vec<CommandPattern>,
    /// The patterns of each other kind.
    values: BTreeMap<String, Vec<ValuePattern>>,
}

impl Allow {
    pub(crate) fn new(
        lists: BTreeMap<Kind, Texts>,
        tools: &Tools,
        errors: &mut Vec<ConfigError>,
    ) -> Self {
        let mut allow = Self::default();
        for (Kind(kind), texts) in lists {
            let pointer = format!("/allow/{kind}");
            if kind == HOST {
                allow.hosts = texts.parse(&pointer, errors, HostPattern::new);
            } else if kind == COMMAND && tools.coding.is_some() {
                allow.commands = texts.parse(&pointer, errors, parse_command);
            } else {
                tools.check_kind(&kind, &pointer);
                let patterns = texts.parse(&pointer, errors, |text| ValuePattern::new(&kind, text));
                allow.values.insert(kind, patterns);
            }
        }
        allow
    }

    /// `host` must be a plain one, in lower case.
    pub(crate) fn has_host(&self, host: &str) -> bool {
        self.hosts.iter().any(|pattern| pattern.matches(host))
    }

    pub(crate) fn has_host_of(&self, link: &Link) -> bool {
        link.host.as_deref().is_some_and(|host| self.has_host(host))
    }

    pub(crate) fn has_command(&self, command: &Invocation) -> bool {
        let mut patterns = self.commands.iter();
        patterns.any(|pattern| pattern.matches_narrowly(command))
    }

    /// `value` must be in its [`text::normal_as`] form.
    pub(crate) fn has(&self, kind: &str, value: &str) -> bool {
        if kind == HOST {
            return callward_matchers::is_domain(value) && self.has_host(value);
        }
        let mut patterns = self.values.get(kind).into_iter().flatten();
        patterns.any(|pattern| pattern.matches(value))
    }
}

fn parse_command(text: &str) -> Result<CommandPattern, String> {
    let pattern = CommandPattern::parse(text)?;
    match pattern.warning() {
        Some(help) => Err(help.to_owned()),
        None => Ok(pattern),
    }
}

/// A value, in which `*` stands for letters, digits and `._+-`.
///
/// A star that matched anything would let `*@corp.example` cover `out@far.example,a@corp.example`.
enum ValuePattern {
    /// `*` alone.
    Any,
    Exact(String),
    Glob {
        glob: glob::Pattern,
        /// How many characters it has that no star can stand for.
        separators: usize,
    },
}

impl ValuePattern {
    fn new(kind: &str, written: &str) -> Result<Self, String> {
        let text = match kind {
            URL => Link::of_pattern(written),
            _ => text::normal(written),
        };
        // These are meant for a whole domain, or for several values, and would match neither.
        let is_domain_alone = text.starts_with('@') && text.contains('.') && !text.contains('/');
        if is_domain_alone || text.contains("**") || (text.contains(',') && text.contains('@')) {
            return Err("write one value, with single stars, such as `*@example.com`".to_owned());
        }
        if text == "*" {
            return Ok(Self::Any);
        }
        if !text.contains('*') {
            return Ok(Self::Exact(text));
        }
        let pieces: Vec<_> = text.split('*').map(glob::Pattern::escape).collect();
        Ok(Self::Glob {
            glob: glob::Pattern::new(&pieces.join("*")).map_err(|error| error.msg)?,
            separators: count_separators(&text.replace('*', "")),
        })
    }

    fn matches(&self, value: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(text) => value == text,
            // The pattern's own separators must all be there, so the stars have matched none.
            Self::Glob { glob, separators } => {
                count_separators(value) == *separators
                    && !value.contains("..")
                    && glob.matches(value)
            }
        }
    }
}

fn count_separators(text: &str) -> usize {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "._+-".contains(*c);
    text.chars().filter(|c| !is_plain(c)).count()
}
