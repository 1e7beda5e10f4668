//! Splits a URL into keywords and values.
//!
//! The grammar is libpq's and not the web's: there can be several hosts, and `+` is not a space.

use percent_encoding::percent_decode_str;

use super::keywords;

const INVALID: &str =
    "its URL is not valid; any `@`, `/`, `?` or `&` in a password must be percent-encoded";

/// A keyword and its decoded value.
type Pair = (&'static str, Vec<u8>);

/// Returns the pairs in the order in which they were written.
pub(super) fn parse(url: &str) -> Result<Vec<Pair>, String> {
    let (_scheme, rest) = url.split_once("://").ok_or(INVALID)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (credentials, location) = rest.split_once('@').unwrap_or(("", rest));
    if location.contains('@') || is_ambiguous(credentials, location) {
        return Err(INVALID.to_owned());
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (authority, database) = location.split_once('/').unwrap_or((location, ""));
    let (hosts, ports) = split_hosts_and_ports(authority).ok_or(INVALID)?;

    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    let mut pairs = Vec::new();
    for (keyword, value) in parts {
        if !value.is_empty() {
            pairs.push((keyword, decode(value)));
        }
    }
    pairs.extend(parse_query(query)?);
    Ok(pairs)
}

/// Whether a bare `/` before the `@` gives the URL two readings.
///
/// A password may hold one. But `a:1/b@c` is also the database `b@c` on the host `a`, which is how
/// libpq reads it. A wrong guess would send the password to another host.
fn is_ambiguous(credentials: &str, location: &str) -> bool {
    match credentials.split_once('/') {
        Some((authority, _)) => {
            !location.contains('/') && split_hosts_and_ports(authority).is_some()
        }
        None => false,
    }
}

/// Turns `a:1,[::1]:2` into `a,::1` and `1,2`.
fn split_hosts_and_ports(authority: &str) -> Option<(String, String)> {
    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for server in authority.split(',') {
        let (host, port) = match server.strip_prefix('[') {
            Some(bracketed) => match bracketed.split_once(']')? {
                (host, "") => (host, ""),
                (host, rest) => (host, rest.strip_prefix(':')?),
            },
            None => server.split_once(':').unwrap_or((server, "")),
        };
        if !decode(port).iter().all(u8::is_ascii_digit) {
            return None;
        }
        hosts.push(host);
        ports.push(port);
    }
    Some((hosts.join(","), ports.join(",")))
}

fn parse_query(query: &str) -> Result<Vec<Pair>, String> {
    let mut pairs: Vec<Pair> = Vec::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').ok_or(INVALID)?;
        let name = percent_decode_str(name).decode_utf8_lossy();
        if let Some(pair) = known_pair(&name, decode(value)) {
            pairs.push(pair);
            continue;
        }
        // The name is not quoted if it could be a piece of a password with a bare `?` or `&`.
        let is_password = |(keyword, _): &Pair| keyword.ends_with("password");
        if query.contains('@') || pairs.iter().any(is_password) {
            return Err(format!("a parameter is unknown, or {INVALID}"));
        }
        let name = name.escape_debug();
        return Err(format!("its URL has the unknown parameter `{name}`"));
    }
    Ok(pairs)
}

/// The keyword and the value that a parameter stands for, or `None` if it is unknown.
fn known_pair(name: &str, value: Vec<u8>) -> Option<Pair> {
    match name {
        // libpq's other spellings of `sslmode`.
        "ssl" if value == b"true" => Some(("sslmode", b"require".to_vec())),
        "requiressl" if value.starts_with(b"1") => Some(("sslmode", b"require".to_vec())),
        "requiressl" => Some(("sslmode", b"prefer".to_vec())),
        // The driver's spelling, which URLs written for callward may use.
        "keepalives_retries" => Some(("keepalives_count", value)),
        _ => Some((keywords::find(name)?.name, value)),
    }
}

fn decode(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}
