//! Checks each `data.…` against the operator's `[config]` and `[data]`, and the module's own rules.

use callward_languages::shape;
use callward_languages::suggest::one_of;
use callward_policy::ConfigError;
use regorus::Value;

use crate::outline::{self, Outline};

pub(super) fn mistakes(outline: &Outline, data: &Value) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    if let Some(root) = outline.package.first()
        && keys_of(data).contains(root)
    {
        let message = format!("the package and a key of the settings are both `data.{root}`");
        let span = outline::span(&outline.module.package.refr);
        errors.push(
            ConfigError::new(message)
                .span(span)
                .help("rename one of them"),
        );
    }
    for (keys, expression) in outline.references_to("data") {
        let is_replaced = |path: &Vec<&str>| {
            path.first() == Some(&"data") && path.get(1).is_none_or(|key| keys.first() == Some(key))
        };
        if outline.replaced.iter().any(is_replaced) {
            continue;
        }
        let checked = match keys.strip_prefix(outline.package.as_slice()) {
            Some(own) => check_rule(outline, own),
            None if outline.package.starts_with(keys) => Ok(()),
            None => check_keys(data, keys),
        };
        errors.extend(
            checked
                .err()
                .map(|error| error.span(outline::span(expression))),
        );
    }
    errors
}

pub(super) fn warn_of_unread(outline: &Outline, data: &Value) {
    for key in keys_of(data) {
        let mut references = outline.references_to("data");
        if !references.any(|(keys, _)| keys.first().is_none_or(|first| *first == key)) {
            callward_policy::warn(shape::never_read("data", key));
        }
    }
}

fn check_rule(outline: &Outline, keys: &[&str]) -> Result<(), ConfigError> {
    match keys.first() {
        Some(name) if !outline.has_rule(name) => {
            let names: Vec<_> = outline.heads.iter().map(|head| head.name).collect();
            Err(ConfigError::new(format!("the module has no rule `{name}`"))
                .help(&one_of(name, &names)))
        }
        _ => Ok(()),
    }
}

fn check_keys(data: &Value, keys: &[&str]) -> Result<(), ConfigError> {
    let mut name = "data".to_owned();
    let mut value = data;
    for key in keys {
        if value[*key] == Value::Undefined {
            let error = shape::not_configured(&name, key, &keys_of(value));
            return Err(match value {
                Value::Array(_) => error.help(&format!("it is a list, so write `x in {name}`")),
                _ => error,
            });
        }
        value = &value[*key];
        name = format!("{name}.{key}");
    }
    Ok(())
}

fn keys_of(value: &Value) -> Vec<&str> {
    let Value::Object(object) = value else {
        return Vec::new();
    };
    let keys = object.keys().filter_map(|key| key.as_string().ok());
    keys.map(|key| &**key).collect()
}
