//! Gives a regex the meaning that it has in OPA.
//!
//! There `\d`, `\w`, `\s` and `\b` know only ASCII. In Rust they know all of Unicode, so they match
//! more, and a few of them together pass regorus's limit on a regex's size.

pub(super) fn translate(pattern: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        if c != '\\' {
            translated.push(c);
            continue;
        }
        match characters.next() {
            // Rust reads a class within a class as their union, so these suit either place.
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some('s') => translated += r"[\t\n\f\r ]",
            Some('S') => translated += r"[^\t\n\f\r ]",
            Some('b') => translated += r"(?-u:\b)",
            Some('B') => translated += r"(?-u:\B)",
            // In Rust these two would be the edges of a word.
            Some(bracket @ ('<' | '>')) => translated.push(bracket),
            Some(other) => translated.extend(['\\', other]),
            None => translated.push('\\'),
        }
    }
    translated
}
