//! Which parts of a JSON value are secrets because of the key or the item beside them.
//!
//! Only strings matter for that. So a value is given here as its text, or as `None` if it is no
//! string, and the caller may hold its JSON in any form.

use crate::finding::Finding;
use crate::known_names::kind_by_name;
use crate::names::is_credential_name;
use crate::private_keys;
use crate::text::slice;

/// Whether each item of a list is a secret.
///
/// An item is a secret if it follows a flag such as `--password`, or is the second half of a pair
/// such as `["Cookie", …]`, or is a line of a private key. A flag or a path never is.
pub fn secret_items<'a>(
    items: impl ExactSizeIterator<Item = Option<&'a str>> + Clone,
) -> impl Iterator<Item = bool> {
    let key_lines = private_key_in_lines(items.clone());
    let is_pair = items.len() == 2;
    let mut previous = None;
    items.enumerate().map(move |(index, item)| {
        let before = std::mem::replace(&mut previous, item);
        let Some(text) = item else {
            return false;
        };
        let in_key = key_lines.binary_search_by_key(&index, |(line, _)| *line);
        let in_key = in_key.ok().and_then(|found| key_lines.get(found));
        in_key.is_some_and(|(_, data)| is_all_of(text, data))
            || before.is_some_and(|name| names_next_item(name, text, is_pair))
    })
}

/// Whether the item has no words but the finding, so that masking all of it hides no command.
fn is_all_of(line: &str, finding: &Finding) -> bool {
    let before = slice(line, 0..finding.range.start);
    let after = slice(line, finding.range.end..line.len());
    !before.contains(char::is_alphabetic) && !after.contains(char::is_alphabetic)
}

/// Finds the private keys in a list of lines, such as a notebook's cell or the hunk of a patch.
///
/// Each finding comes with the index of the item that it is in, and they are in that order.
pub fn private_key_in_lines<'a>(
    items: impl ExactSizeIterator<Item = Option<&'a str>> + Clone,
) -> Vec<(usize, Finding)> {
    if items.len() < 2 || !items.clone().flatten().any(private_keys::has_label) {
        return Vec::new();
    }
    let mut text = String::new();
    let mut starts = Vec::new();
    for item in items {
        starts.push(text.len());
        text.push_str(item.unwrap_or("").trim_end_matches('\n'));
        text.push('\n');
    }
    let mut found = Vec::new();
    private_keys::find(&text, &mut found);
    found.sort_by_key(|finding| finding.range.start);
    let in_its_item = |Finding { range, kind }| {
        let index = starts
            .partition_point(|&start| start <= range.start)
            .checked_sub(1)?;
        let start = starts.get(index)?;
        let range = range.start - start..range.end - start;
        Some((index, Finding { range, kind }))
    };
    found.into_iter().filter_map(in_its_item).collect()
}

fn names_next_item(name: &str, value: &str, is_pair: bool) -> bool {
    let is_name = (is_pair || name.starts_with('-')) && !name.contains([' ', '=', '/']);
    let is_flag_or_path = value.starts_with(['-', '/', '~', '.']);
    is_name && !is_flag_or_path && is_credential_name(name)
}

/// Whether the value of an object's key is a secret. `sibling` gives the value of another key.
///
/// It is if its key is named like a credential, or if it is the `value` of an object such as
/// `{"name": "Cookie", "value": …}`.
pub fn is_secret_entry<'a>(
    key: &str,
    value: Option<&str>,
    sibling: impl Fn(&str) -> Option<&'a str>,
) -> bool {
    let mut names = ["name", "key"].into_iter().filter_map(sibling);
    is_credential_name(key)
        || (key == "value" && names.any(is_credential_name))
        || value.is_some_and(|text| kind_by_name(key, text).is_some())
}
