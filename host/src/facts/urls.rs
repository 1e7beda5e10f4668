//! Finds the host that a URL names.

use url::Host;

use super::Url;

#[derive(Default)]
pub(super) struct Parsed {
    /// Two, where clients disagree on how to read it.
    pub(super) urls: Vec<Url>,
    pub(super) file: Option<String>,
    pub(super) doubt: Option<&'static str>,
}

/// Text with no scheme is taken for HTTP, as curl and browsers take it.
pub(super) fn parse(text: &str) -> Parsed {
    let text = text.trim();
    let is_scheme = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte))
    };
    let has_scheme = text.split_once(':').is_some_and(|(name, rest)| {
        let is_port = rest
            .split('/')
            .next()
            .is_some_and(|port| port.parse::<u16>().is_ok());
        let is_web = ["http", "https", "file"]
            .iter()
            .any(|web| web.eq_ignore_ascii_case(name));
        is_scheme(name) && (is_web || rest.starts_with('/') || !(is_port || rest.contains('@')))
    });
    let text = if has_scheme {
        text.to_owned()
    } else {
        format!("http://{}", text.trim_start_matches("//"))
    };
    let Ok(url) = url::Url::parse(&text) else {
        return Parsed {
            doubt: Some("is not a URL"),
            ..Parsed::default()
        };
    };
    if url.scheme() == "file" {
        let file = url
            .to_file_path()
            .ok()
            .map(|path| path.to_string_lossy().into_owned());
        return Parsed {
            doubt: file.is_none().then_some("is not a local file"),
            file,
            urls: Vec::new(),
        };
    }
    // A browser takes a backslash for a slash. Most other clients take it for part of the user's name.
    let literal = text
        .contains('\\')
        .then(|| url::Url::parse(&text.replace('\\', "%5C")).ok())
        .flatten();
    let mut urls: Vec<_> = [Some(url), literal]
        .iter()
        .flatten()
        .filter_map(convert)
        .collect();
    urls.dedup_by(|a, b| a.host == b.host);
    let is_plain = |url: &Url| {
        url.host
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte))
    };
    let doubt = (urls.is_empty() || !urls.iter().all(is_plain)).then_some("names no plain host");
    Parsed {
        urls,
        file: None,
        doubt,
    }
}

fn convert(url: &url::Url) -> Option<Url> {
    // Again, because only the hosts of well-known schemes have been made canonical.
    let host = match Host::parse(url.host_str()?).ok()? {
        Host::Ipv6(address) => address
            .to_ipv4_mapped()
            .map_or(Host::<String>::Ipv6(address), Host::Ipv4),
        other => other,
    };
    Some(Url {
        scheme: url.scheme().to_owned(),
        host: host.to_string().trim_end_matches('.').to_owned(),
        port: url
            .port_or_known_default()
            .unwrap_or(if url.scheme() == "ssh" { 22 } else { 0 }),
        path: url.path().to_owned(),
    })
}

/// The URL that an operand of git, scp or rsync stands for, unless it is a local name.
pub(super) fn remote(text: &str) -> Option<String> {
    if text.contains("://") {
        return Some(text.to_owned());
    }
    let (host, path) = text
        .split_once(':')
        .filter(|(host, _)| !host.is_empty() && !host.contains('/'))?;
    Some(format!(
        "ssh://{host}/{}",
        path.trim_start_matches([':', '/'])
    ))
}

/// The web addresses in a text.
pub(super) fn within(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("://").filter_map(|(place, _)| {
        let start = text
            .get(..place)?
            .trim_end_matches(|c: char| c.is_ascii_alphabetic())
            .len();
        let rest = text.get(start..text.floor_char_boundary(start + 8192))?;
        Some(
            rest.split(char::is_whitespace)
                .next()?
                .trim_end_matches(['.', ',', ';', '!', '?', ')', '>', '"', '\'', '`']),
        )
    })
}
