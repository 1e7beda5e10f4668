//! Finds calls of functions that the sandbox lacks, and calls that can never succeed.

use callward_languages::suggest::did_you_mean;
use callward_policy::ConfigError;
use regorus::unstable::{Expr, Ref};

use crate::functions;
use crate::outline::{self, Kind, Outline};

const LACKING_HELP: &str = "a policy has no network, clock or randomness, and sees no other file; docs/rego.md lists its functions";

pub(super) fn mistakes(outline: &Outline) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    for operation in &outline.operations {
        if let Expr::Call { fcn, params, .. } = operation
            && let Err(error) = check(outline, fcn, params)
        {
            errors.push(error.span(outline::span(fcn)));
        }
    }
    errors
}

fn check(outline: &Outline, function: &Expr, arguments: &[Ref<Expr>]) -> Result<(), ConfigError> {
    let path = outline::path(function).ok_or_else(|| ConfigError::new("this is no function"))?;
    let name = path.join(".");
    let arity = match own_arity(outline, &path) {
        Some(arity) => arity,
        None if name == "print" => return Ok(()),
        None => {
            check_pattern(&name, arguments)?;
            functions::arity(&name).ok_or_else(|| lacking(outline, &name))?
        }
    };
    // One more argument takes the result.
    if arguments.len() != arity && arguments.len() != arity + 1 {
        let given = arguments.len();
        return Err(ConfigError::new(format!(
            "`{name}` takes {arity} arguments, and not {given}"
        )));
    }
    Ok(())
}

/// How many arguments one of the module's own functions takes, if this is the name of one.
fn own_arity(outline: &Outline, written: &[&str]) -> Option<usize> {
    let full = through_imports(outline, written);
    let own = match full.split_first()? {
        (&"data", keys) => keys.strip_prefix(outline.package.as_slice())?,
        _ => &full,
    };
    outline.heads.iter().find_map(|head| match head.kind {
        Kind::Function { arity } if outline::path(head.whole_name)? == own => Some(arity),
        _ => None,
    })
}

fn through_imports<'a>(outline: &Outline<'a>, written: &[&'a str]) -> Vec<&'a str> {
    for import in &outline.module.imports {
        if let Some(imported) = outline::path(&import.refr)
            && let Some((first, rest)) = written.split_first()
            && import
                .r#as
                .as_ref()
                .map(|alias| alias.text())
                .or(imported.last().copied())
                == Some(first)
        {
            return [&imported, rest].concat();
        }
    }
    written.to_vec()
}

fn lacking(outline: &Outline, name: &str) -> ConfigError {
    let mut names = functions::names();
    names.extend(outline.heads.iter().map(|head| head.name));
    // Functions of one family, such as `json.`, are alike without being misspelt.
    names.retain(|known| known.len().abs_diff(name.len()) <= 2);
    let help = did_you_mean(name, &names).unwrap_or_else(|| LACKING_HELP.to_owned());
    ConfigError::new(format!("the sandbox has no function `{name}`")).help(&help)
}

/// Compiles a constant pattern.
fn check_pattern(name: &str, arguments: &[Ref<Expr>]) -> Result<(), ConfigError> {
    if let Some(index) = functions::regex_argument(name)
        && name != "regex.is_valid"
        && let Some(pattern) = arguments
            .get(index)
            .and_then(|argument| outline::text(argument))
        && !functions::is_valid_regex(pattern)
    {
        let error = ConfigError::new(format!("the regex `{pattern}` does not compile"));
        return Err(error.help("the syntax is RE2's, with no look-around"));
    }
    Ok(())
}
