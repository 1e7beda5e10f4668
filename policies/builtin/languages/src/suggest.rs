//! Help for a misspelt name.

/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const MIN_SIMILARITY: f64 = 0.82;

/// Suggests the choice that is nearest to a misspelt name, if one is near.
pub fn did_you_mean(name: &str, choices: &[&str]) -> Option<String> {
    let name = name.to_lowercase();
    let similarity = |choice: &str| strsim::jaro_winkler(&name, &choice.to_lowercase());
    let (score, nearest) = choices
        .iter()
        .map(|choice| (similarity(choice), choice))
        .max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    if score > MIN_SIMILARITY {
        Some(format!("did you mean `{nearest}`?"))
    } else {
        None
    }
}

/// Help for a name that must be one of a few: the nearest, or else all of them.
pub fn one_of(name: &str, choices: &[&str]) -> String {
    match did_you_mean(name, choices) {
        Some(suggestion) => suggestion,
        None => format!("expected one of `{}`", choices.join("`, `")),
    }
}
