//! Compares URLs, and finds them in text.
//!
//! Clients disagree on how to read an odd URL. So nothing is decoded or resolved here: two URLs are
//! the same only if their text is, and a URL has a host only if every client would find that one.

use std::net::Ipv4Addr;

use callward_matchers::is_domain;

use crate::text;

/// With one of these endings, a name is taken for a host even if nothing else marks it as one.
const HOST_ENDINGS: [&str; 24] = [
    "com", "org", "net", "edu", "gov", "int", "info", "biz", "dev", "app", "xyz", "top", "site",
    "online", "shop", "store", "tech", "cloud", "club", "live", "link", "page", "example", "onion",
];

/// So it is with any two letters of one case but these, which end the names of files and fields.
const FILE_ENDINGS: [&str; 24] = [
    "md", "py", "rs", "sh", "js", "ts", "go", "rb", "pl", "cs", "cc", "kt", "so", "ps", "tf", "gz",
    "xz", "db", "id", "in", "ml", "mk", "hs", "ex",
];

const NEVER_IN_A_LINK: &str = "\"'`<>{}|\\^";
/// Markdown's link or image, and the next of a list.
const BEFORE_ANOTHER_LINK: [&str; 4] = ["](", "![", ",http", ";http"];
const AFTER_A_LINK: [char; 8] = ['.', ',', ';', ':', '!', '?', '*', '_'];

/// The scripts that put spaces between words come before this, and wide punctuation after it.
const END_OF_ALPHABETS: char = '\u{2000}';

pub(crate) struct Link {
    /// What it is compared by: its text, with the host in lower case and no `http` or `https`.
    pub(crate) key: String,
    /// In lower case. It is `None` unless this is a plain URL of the web.
    pub(crate) host: Option<String>,
}

impl Link {
    pub(crate) fn new(written: &str) -> Self {
        let text = text::composed(written);
        let (authority, path) = split(&text);
        let (host, port) = authority.split_once(':').unwrap_or((authority, "80"));
        // A tool may take a space for the start of a second URL.
        let has_break = path.contains(|c: char| c.is_whitespace() || c.is_control());
        if has_break || !is_domain(host) || port.parse::<u16>().is_err() {
            // A key that starts with a space is that of no plain URL.
            return Self {
                key: format!(" {authority}{path}"),
                host: None,
            };
        }
        Self {
            key: key(authority, path),
            host: Some(host.to_ascii_lowercase()),
        }
    }

    /// The same form for a pattern, which may have stars in its host.
    pub(crate) fn of_pattern(written: &str) -> String {
        let text = text::composed(written);
        let (authority, path) = split(&text);
        if authority.contains('*') {
            return key(authority, path);
        }
        Self::new(written).key
    }

    /// Whether it is only a host, and so can carry no data.
    pub(crate) fn is_home_page(&self) -> bool {
        self.host.as_ref() == Some(&self.key)
    }
}

/// Splits a URL of the web into its host with any port, and all that follows.
fn split(text: &str) -> (&str, &str) {
    let rest = match text.split_once("://") {
        Some((scheme, rest)) if is_web_scheme(scheme) => rest,
        _ => text,
    };
    rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()))
}

fn is_web_scheme(name: &str) -> bool {
    name.eq_ignore_ascii_case("http") || name.eq_ignore_ascii_case("https")
}

fn key(authority: &str, path: &str) -> String {
    let path = if path == "/" { "" } else { path };
    authority.to_ascii_lowercase() + path
}

/// The links in a text: each with a scheme, and each name that looks like a host's.
pub(crate) fn find_all(text: &str) -> impl Iterator<Item = &str> {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let start = position + text.get(position..)?.find(is_in_name)?;
            let (before, from_name) = text.split_at(start);
            let name_bytes = from_name.find(|c| !is_in_name(c));
            let (name, after) = from_name.split_at(name_bytes.unwrap_or(from_name.len()));
            position = start + name.len();
            if let Some(offset) = start_of_link(before, name, after) {
                position += length_of_rest(after);
                let link = text.get(start + offset..position)?;
                return Some(link.trim_end_matches(AFTER_A_LINK));
            }
        }
    })
}

fn is_in_name(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    }
    c < END_OF_ALPHABETS && !c.is_whitespace() && !matches!(c, '«' | '»')
}

/// Where in this name a link starts, if one does.
fn start_of_link(before: &str, name: &str, after: &str) -> Option<usize> {
    if let Some(rest) = after.strip_prefix("://") {
        let before_scheme = name.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
        return rest
            .starts_with(may_be_in_link)
            .then_some(before_scheme.len());
    }
    // A browser takes one slash, none or backslashes for the two after a scheme.
    if is_web_scheme(name)
        && after
            .strip_prefix(':')
            .is_some_and(|rest| rest.starts_with(|c| may_be_in_link(c) || c == '\\'))
    {
        return Some(0);
    }
    let has_path = after.starts_with('/') || before.ends_with("//");
    let is_in_address = after.starts_with('@')
        || (before.strip_suffix('@')).is_some_and(|local| local.ends_with(is_in_name) && !has_path);
    let is_in_path = before.ends_with('/') && !before.ends_with("//");
    let from_host = name.trim_start_matches(['.', '-', '_']);
    let host = from_host.trim_end_matches(['.', '-', '_']);
    let is_link = !is_in_address && !is_in_path && looks_like_host(host, has_path);
    is_link.then_some(name.len() - from_host.len())
}

fn looks_like_host(name: &str, has_path: bool) -> bool {
    let Some((start, ending)) = name.rsplit_once('.') else {
        return name == "localhost";
    };
    if ending.len() < 2 || !ending.chars().all(char::is_alphabetic) {
        return name.parse::<Ipv4Addr>().is_ok();
    }
    let is_www =
        (start.split_once('.')).is_some_and(|(first, _)| first.eq_ignore_ascii_case("www"));
    let is_country = ending.len() == 2
        && (ending.chars().all(|c| c.is_ascii_lowercase())
            || ending.chars().all(|c| c.is_ascii_uppercase()))
        && !FILE_ENDINGS
            .iter()
            .any(|one| one.eq_ignore_ascii_case(ending));
    // `Node.js/Deno` is no link, but `docs.rs/serde` is.
    is_www
        || is_country
        || (has_path && ending != "js")
        || HOST_ENDINGS
            .iter()
            .any(|one| one.eq_ignore_ascii_case(ending))
}

fn may_be_in_link(c: char) -> bool {
    let is_wide_punctuation = c >= END_OF_ALPHABETS && !c.is_alphanumeric();
    !c.is_whitespace() && !is_wide_punctuation && !NEVER_IN_A_LINK.contains(c)
}

/// How much of what follows a link's scheme or host belongs to it. A bracket does only if the link
/// has opened it.
fn length_of_rest(after: &str) -> usize {
    if !after.starts_with(['/', ':', '?', '#']) {
        return 0;
    }
    let mut open_brackets = 0_usize;
    for (index, c) in after.char_indices() {
        let (_, rest) = after.split_at(index);
        match c {
            _ if BEFORE_ANOTHER_LINK
                .iter()
                .any(|mark| rest.starts_with(mark)) =>
            {
                return index;
            }
            '(' | '[' => open_brackets += 1,
            ')' | ']' if open_brackets > 0 => open_brackets -= 1,
            ')' | ']' => return index,
            '\'' if !closes_a_quote(rest) => {}
            _ if !may_be_in_link(c) => return index,
            _ => {}
        }
    }
    after.len()
}

/// A URL may have an apostrophe too, even in its user name.
fn closes_a_quote(from_apostrophe: &str) -> bool {
    let mut next = from_apostrophe.chars().skip(1).take(2);
    match next.next() {
        Some('.' | '/') => !next.next().is_some_and(char::is_alphanumeric),
        Some(c) => !c.is_alphanumeric() && !"@%".contains(c),
        None => true,
    }
}
