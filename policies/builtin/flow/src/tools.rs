//! The descriptions of tools: the role of each argument, and what a result is trusted for.

use std::collections::BTreeMap;

use callward_matchers::ToolsPattern;
use callward_policy::{ConfigError, Error, Event, Tool, warn};

use crate::coding::{Class, Coding};
use crate::config::{HOST, Kind, Table, ToolConfig, URL, child, invalid};
use crate::path::{ArgumentPath, ResultPath};

/// Each is a flag in the state, which must stay within its quota, and an update of a verdict.
const MAX_SPOILED: usize = 128;

const ARGUMENTS_HELP: &str = "its arguments get their roles in its table";

/// What an argument is to its call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Who or what it acts on.
    To,
    /// The same, where only a person may choose.
    Named,
    Fetch,
    /// Text that others will read.
    Content,
}

impl Role {
    /// Its key in a description.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::To => "to",
            Self::Named => "named",
            Self::Fetch => "fetch",
            Self::Content => "content",
        }
    }
}

pub(crate) struct Argument {
    pub(crate) path: ArgumentPath,
    pub(crate) role: Role,
    pub(crate) kind: String,
}

/// The values of one kind that a result vouches for.
pub(crate) struct Vouching {
    pub(crate) kind: String,
    pub(crate) paths: Vec<ResultPath>,
}

/// A pattern for tools, and how the operator wrote it.
pub(crate) struct Selector {
    pub(crate) text: String,
    pattern: ToolsPattern,
}

impl Selector {
    fn new(text: &str) -> Result<Self, String> {
        Ok(Self {
            text: text.to_owned(),
            pattern: ToolsPattern::new(text, ARGUMENTS_HELP)?,
        })
    }

    fn selects(&self, tool: &Tool) -> bool {
        self.pattern.matches(&tool.server, &tool.name)
    }
}

/// One entry of `[config.tools]`.
pub(crate) struct Description {
    selector: Selector,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) always_asks: bool,
    vouches: Vec<Vouching>,
    /// The tools whose results it can plant a value in.
    spoils: Vec<Selector>,
    is_clean: bool,
}

impl Description {
    fn new(key: &str, config: ToolConfig, errors: &mut Vec<ConfigError>) -> Option<Self> {
        let pointer = child("/tools", key);
        let mut arguments = Vec::new();
        for (role, Table(kinds)) in [(Role::To, config.to), (Role::Named, config.named)] {
            let pointer = child(&pointer, role.name());
            for (name, Kind(kind)) in kinds {
                match ArgumentPath::new(&name) {
                    Ok(path) => arguments.push(Argument { path, role, kind }),
                    Err(help) => errors.push(invalid(&name, &child(&pointer, &name), &help)),
                }
            }
        }
        for (role, names) in [(Role::Fetch, config.fetch), (Role::Content, config.content)] {
            for path in names.parse(&child(&pointer, role.name()), errors, ArgumentPath::new) {
                let kind = URL.to_owned();
                arguments.push(Argument { path, role, kind });
            }
        }

        let mut vouches = Vec::new();
        for (Kind(kind), paths) in config.vouch {
            let pointer = format!("{pointer}/vouch/{kind}");
            let paths = paths.parse(&pointer, errors, ResultPath::new);
            vouches.push(Vouching { kind, paths });
        }
        let spoils = config
            .spoils
            .parse(&child(&pointer, "spoils"), errors, Selector::new);
        let selector =
            Selector::new(key).map_err(|help| errors.push(invalid(key, &pointer, &help)));
        Some(Self {
            selector: selector.ok()?,
            arguments,
            always_asks: config.always,
            vouches,
            spoils,
            is_clean: config.clean,
        })
    }
}

/// All that describes tools.
pub(crate) struct Tools {
    descriptions: Vec<Description>,
    pub(crate) coding: Option<Coding>,
}

impl Tools {
    pub(crate) fn new(
        configs: BTreeMap<String, Table<ToolConfig>>,
        coding: Option<Coding>,
        errors: &mut Vec<ConfigError>,
    ) -> Self {
        let mut descriptions = Vec::new();
        for (key, Table(config)) in configs {
            descriptions.extend(Description::new(&key, config, errors));
        }
        let tools = Self {
            descriptions,
            coding,
        };
        if errors.is_empty() {
            tools.check_spoils(errors);
            tools.check_vouches();
        }
        tools
    }

    pub(crate) fn describe<'a>(&'a self, event: &Event, tool: &'a Tool) -> Described<'a> {
        let descriptions = self.descriptions.iter();
        let selecting = descriptions.filter(|each| each.selector.selects(tool));
        Described {
            tool,
            descriptions: selecting.collect(),
            preset: self.coding.zip(Class::of(tool, event.turn())),
        }
    }

    /// Each entry of any `spoils` that is about this tool.
    pub(crate) fn spoilers_of(&self, tool: &Tool) -> impl Iterator<Item = &Selector> {
        let spoils = self.descriptions.iter().flat_map(|each| &each.spoils);
        spoils.filter(|selector| selector.selects(tool))
    }

    /// Warns of a kind that no argument has, since it is likely to be misspelt.
    pub(crate) fn check_kind(&self, kind: &str, pointer: &str) {
        let mut arguments = self.descriptions.iter().flat_map(|each| &each.arguments);
        if kind != URL && kind != HOST && !arguments.any(|argument| argument.kind == kind) {
            let warning = ConfigError::new(format!("no argument has the kind `{kind}`"));
            warn(warning.at(pointer).help("use the same word as in `to`"));
        }
    }

    fn check_vouches(&self) {
        for description in &self.descriptions {
            let pointer = child("/tools", &description.selector.text);
            for Vouching { kind, .. } in &description.vouches {
                self.check_kind(kind, &format!("{pointer}/vouch/{kind}"));
            }
        }
    }

    /// A misspelt name in `spoils` would leave the real tool vouching.
    fn check_spoils(&self, errors: &mut Vec<ConfigError>) {
        let mut count = 0;
        for description in &self.descriptions {
            let pointer = child("/tools", &description.selector.text);
            for (index, spoiled) in description.spoils.iter().enumerate() {
                if !self.has_voucher(spoiled) {
                    let help = "name a tool that has `vouch`, as it is named in [config.tools]";
                    let pointer = format!("{pointer}/spoils/{index}");
                    errors.push(invalid(&spoiled.text, &pointer, help));
                }
            }
            count += description.spoils.len();
        }
        if count > MAX_SPOILED {
            let message = format!("the lists in `spoils` have more than {MAX_SPOILED} entries");
            errors.push(ConfigError::new(message).at("/tools").help("use globs"));
        }
    }

    fn has_voucher(&self, spoiled: &Selector) -> bool {
        self.descriptions.iter().any(|description| {
            let own = &description.selector;
            !description.vouches.is_empty()
                && (own.pattern.covers(&spoiled.text) || spoiled.pattern.covers(&own.text))
        })
    }
}

/// All that is known of one tool. Every description that selects it counts.
pub(crate) struct Described<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) descriptions: Vec<&'a Description>,
    pub(crate) preset: Option<(Coding, Class)>,
}

impl Described<'_> {
    pub(crate) fn is_unknown(&self) -> bool {
        self.descriptions.is_empty() && self.preset.is_none()
    }

    /// The tool's name for people.
    pub(crate) fn name(&self) -> String {
        let Tool { server, name, .. } = self.tool;
        if server.is_empty() {
            name.clone()
        } else {
            format!("{server}/{name}")
        }
    }

    /// How a reason speaks of the tool as the cause of a taint.
    pub(crate) fn source(&self) -> String {
        if self.tool.name.is_empty() {
            return "a tool's result".to_owned();
        }
        format!("a call of `{}`", self.name())
    }

    pub(crate) fn vouches(&self) -> impl Iterator<Item = &Vouching> {
        self.descriptions.iter().flat_map(|each| &each.vouches)
    }

    /// Whether the links in its results count as held.
    pub(crate) fn brings_links(&self) -> bool {
        self.preset.is_none_or(|(_, class)| class.brings_links())
    }

    pub(crate) fn spoils(&self) -> impl Iterator<Item = &Selector> {
        self.descriptions.iter().flat_map(|each| &each.spoils)
    }

    /// Whether this call of it may bring in what an outsider wrote.
    ///
    /// The most exact descriptions decide. Only one without a wildcard overrides the preset.
    pub(crate) fn taints(&self, event: &Event) -> Result<bool, Error> {
        let Tool { server, name, .. } = self.tool;
        let mut descriptions = self.descriptions.iter();
        if let Some((coding, class)) = self.preset
            && !descriptions.any(|each| each.selector.pattern.names(server, name))
        {
            return coding.taints(class, event);
        }
        let ranked = self.descriptions.iter().map(|each| {
            let exactness = each.selector.pattern.exactness(server, name);
            (exactness, !each.is_clean)
        });
        Ok(ranked.max().is_none_or(|(_, taints)| taints))
    }
}
