//! A call's facts, masked as they are serialised.
//!
//! Programs and paths stay, so that the facts show what a command does even where its text is
//! masked.

use callward_secrets::MASK;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{EventSecrets, Masker};
use crate::event::json::{Node, Shape};

/// The facts that hold paths and URLs.
const LOCATIONS: [&str; 8] = [
    "reads",
    "writes",
    "recursive",
    "removes",
    "unpacks",
    "unshown",
    "links",
    "urls",
];

/// See [`Masker::facts`].
pub(crate) struct MaskedFacts<'a> {
    masker: &'a Masker<'a>,
    value: Node<'a>,
    part: Part<'a>,
}

/// Which part of the facts a value is.
#[derive(Clone, Copy)]
enum Part<'a> {
    Whole,
    /// The field with this key, of the facts or of a command.
    Field(&'a str),
    Command,
}

impl<'a> MaskedFacts<'a> {
    pub(super) fn new(masker: &'a Masker<'a>, facts: Node<'a>) -> Self {
        Self {
            masker,
            value: facts,
            part: Part::Whole,
        }
    }

    fn child(&self, value: Node<'a>, part: Part<'a>) -> Self {
        Self {
            masker: self.masker,
            value,
            part,
        }
    }

    /// Whether a list of locations may need more than the detector does.
    fn has_more_to_mask(&self, key: &str) -> bool {
        key == "urls" || !self.masker.secrets(EventSecrets::Mask).is_empty()
    }

    fn locations(&self, key: &str) -> Value {
        let mut locations = self.value.to_value();
        if let ("urls", Value::Array(urls)) = (key, &mut locations) {
            for url in urls {
                self.mask_url_path(url);
            }
        }
        self.mask_file_names(&mut locations);
        locations
    }

    /// Masks the path of a URL. A webhook's secret is told only by the host before it.
    fn mask_url_path(&self, url: &mut Value) -> Option<()> {
        let host = url.get("host")?.as_str()?.to_owned();
        let path = url.get_mut("path")?;
        let whole = format!("{host}{}", path.as_str()?);
        let masked = self.masker.text(&whole, [], usize::MAX);
        *path = masked.strip_prefix(&host).unwrap_or(MASK).into();
        Some(())
    }

    /// Masks the last part of each path or host that is one of the event's secrets.
    ///
    /// If the table of programs lacks an option such as `--password`, the option's value is
    /// taken for a file or a host, and so ends up in the facts.
    fn mask_file_names(&self, value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.mask_file_names(item);
                }
            }
            Value::Object(map) => {
                for item in map.values_mut() {
                    self.mask_file_names(item);
                }
            }
            Value::String(path) => {
                let name = path.rsplit('/').next().unwrap_or(path);
                let mut secrets = self.masker.secrets(EventSecrets::Mask).iter();
                if secrets.any(|secret| name.eq_ignore_ascii_case(secret)) {
                    let start = path.len() - name.len();
                    path.replace_range(start.., MASK);
                    self.masker.has_masked.set(true);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl Serialize for MaskedFacts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let masker = self.masker;
        match (self.part, self.value.shape()) {
            (Part::Whole | Part::Command, Shape::Object(fields)) => {
                // A wrapper's words repeat those of its command. A command's input may be long, and
                // the payload beside these facts has it already.
                let is_kept = |(key, _): &(&str, Node)| !matches!(*key, "wrappers" | "input");
                let kept = fields.iter().filter(is_kept);
                serializer
                    .collect_map(kept.map(|(key, it)| (key, self.child(it, Part::Field(key)))))
            }
            (Part::Field("commands"), Shape::List(commands)) => {
                serializer.collect_seq(commands.map(|it| self.child(it, Part::Command)))
            }
            (Part::Field("args" | "unknown" | "assumptions"), _) => masker
                .lazily(self.value, EventSecrets::Mask)
                .serialize(serializer),
            (Part::Field(key), Shape::List(items))
                if items.len() > 0 && LOCATIONS.contains(&key) && self.has_more_to_mask(key) =>
            {
                let locations = self.locations(key);
                let masked = masker.lazily((&locations).into(), EventSecrets::Ignore);
                masked.serialize(serializer)
            }
            _ => masker
                .lazily(self.value, EventSecrets::Ignore)
                .serialize(serializer),
        }
    }
}
