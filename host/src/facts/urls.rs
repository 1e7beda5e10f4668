//! Parses URLs, to find the host that each one really names.

use url::Host;

use super::Url;

/// These are always taken for a scheme, whatever follows the colon.
const WEB_SCHEMES: [&str; 3] = ["http", "https", "file"];
const SSH_PORT: u16 = 22;
/// The port of a URL that gives none, if its scheme has no default either.
const NO_PORT: u16 = 0;
/// How much of a URL is read when it is found in running text.
const MAX_URL_BYTES: usize = 8192;
/// At the end of a URL in running text, these belong to the sentence.
const TRAILING_PUNCTUATION: [char; 10] = ['.', ',', ';', '!', '?', ')', '>', '"', '\'', '`'];

/// The result of [`parse`].
#[derive(Default)]
pub(super) struct Parsed {
    /// There are two if clients disagree on how to read the text.
    pub(super) urls: Vec<Url>,
    /// The path of a `file:` URL.
    pub(super) file: Option<String>,
    /// Why the result cannot be relied on. It follows the URL in a sentence.
    pub(super) problem: Option<&'static str>,
}

impl Parsed {
    fn problem(problem: &'static str) -> Self {
        Self {
            problem: Some(problem),
            ..Self::default()
        }
    }
}

/// Parses one URL. Text with no scheme is taken for HTTP, as curl and browsers take it.
pub(super) fn parse(text: &str) -> Parsed {
    let text = with_scheme(text.trim());
    let Ok(url) = url::Url::parse(&text) else {
        return Parsed::problem("is not a URL");
    };
    if url.scheme() == "file" {
        return parse_file(&url);
    }

    let mut readings = vec![url];
    // A browser takes a backslash for a slash. Most other clients take it for part of the user
    // name, so they find another host in `http://a.example\@b.example`.
    if text.contains('\\')
        && let Ok(other) = url::Url::parse(&text.replace('\\', "%5C"))
    {
        readings.push(other);
    }
    let mut urls: Vec<_> = readings.iter().filter_map(canonical).collect();
    urls.dedup_by(|a, b| a.host == b.host);

    let is_plain = !urls.is_empty() && urls.iter().all(|url| is_plain_host(&url.host));
    Parsed {
        urls,
        file: None,
        problem: (!is_plain).then_some("names no plain host"),
    }
}

fn parse_file(url: &url::Url) -> Parsed {
    let Ok(path) = url.to_file_path() else {
        return Parsed::problem("is not a local file");
    };
    Parsed {
        file: Some(path.to_string_lossy().into_owned()),
        ..Parsed::default()
    }
}

fn with_scheme(text: &str) -> String {
    if has_scheme(text) {
        text.to_owned()
    } else {
        format!("http://{}", text.trim_start_matches("//"))
    }
}

/// Tells `scheme:rest` from `host:port` and from `user:password@host`.
fn has_scheme(text: &str) -> bool {
    let Some((name, rest)) = text.split_once(':') else {
        return false;
    };
    let is_scheme_character = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-');
    if !name.chars().all(is_scheme_character) {
        return false;
    }
    if rest.starts_with('/') || WEB_SCHEMES.iter().any(|web| web.eq_ignore_ascii_case(name)) {
        return true;
    }
    let port = rest.split_once('/').map_or(rest, |(port, _)| port);
    port.parse::<u16>().is_err() && !rest.contains('@')
}

/// Whether a host has only the characters of a domain name or an IP address.
fn is_plain_host(host: &str) -> bool {
    host.chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
}

/// Gives each host one spelling. Returns `None` if the URL has no valid host.
fn canonical(url: &url::Url) -> Option<Url> {
    // The host is parsed again, because `url` has done that only for the schemes that it knows.
    let mut host = Host::parse(url.host_str()?).ok()?;
    if let Host::Ipv6(address) = host
        && let Some(mapped) = address.to_ipv4_mapped()
    {
        host = Host::Ipv4(mapped);
    }
    let port = match url.port_or_known_default() {
        Some(port) => port,
        None if url.scheme() == "ssh" => SSH_PORT,
        None => NO_PORT,
    };
    Some(Url {
        scheme: url.scheme().to_owned(),
        host: host.to_string().trim_end_matches('.').to_owned(),
        port,
        path: url.path().to_owned(),
    })
}

/// The URL that an operand of git, scp or rsync stands for, or `None` if it is a local name.
///
/// Those programs take either a whole URL or `host:path`.
pub(super) fn remote(operand: &str) -> Option<String> {
    if operand.contains("://") {
        return Some(operand.to_owned());
    }
    let (host, path) = operand.split_once(':')?;
    if host.is_empty() || host.contains('/') {
        return None;
    }
    let path = path.trim_start_matches([':', '/']);
    Some(format!("ssh://{host}/{path}"))
}

/// The URLs in running text, such as a prompt.
pub(super) fn find_all(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("://")
        .filter_map(|(index, _)| url_around(text, index))
}

/// The URL whose `://` is at this index.
fn url_around(text: &str, separator_index: usize) -> Option<&str> {
    let before = text.get(..separator_index)?;
    let before_scheme = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let start = before_scheme.len();
    let end = text.floor_char_boundary(start + MAX_URL_BYTES);
    let word = text.get(start..end)?.split(char::is_whitespace).next()?;
    Some(word.trim_end_matches(TRAILING_PUNCTUATION))
}
