//! The servers to try, from the lists in `host`, `hostaddr` and `port`.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;

use super::settings::Settings;

const DEFAULT_PORT: u16 = 5432;

// A host that starts with one of these is a Unix socket.
const SOCKET_PREFIX: char = '/';
const ABSTRACT_SOCKET_PREFIX: char = '@';

pub(super) struct Server {
    /// A host's name or address, or the folder of a Unix socket. If `host` gave none, this is
    /// `hostaddr` as text.
    pub(super) host: String,
    pub(super) route: Route,
    pub(super) port: u16,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    UnixSocket,
    /// TCP, to each address that the host has.
    Lookup,
    /// TCP, to the address in `hostaddr`.
    Fixed {
        address: IpAddr,
        has_host_name: bool,
    },
}

impl Server {
    /// Whether `hostaddr` is all that names it, so that a certificate has no name to match.
    pub(super) fn has_only_an_address(&self) -> bool {
        match self.route {
            Route::Fixed { has_host_name, .. } => !has_host_name,
            Route::UnixSocket | Route::Lookup => false,
        }
    }
}

/// Pairs up the three lists. A single port applies to every host.
pub(super) fn list(settings: &Settings) -> Result<Vec<Server>, String> {
    let hosts = settings.list("host")?;
    let addresses = settings.list("hostaddr")?;
    let ports = settings.list("port")?;
    let count = hosts.len().max(addresses.len()).max(1);
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        return Err(settings.problem("hostaddr", "must list one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(settings.problem("port", "must list one port, or one for each host"));
    }

    let mut servers = Vec::new();
    for index in 0..count {
        let (host, route) = match item(&addresses, index) {
            Some(address) => fixed_route(settings, item(&hosts, index), address)?,
            None => route_by_host(settings, item(&hosts, index))?,
        };
        let port = ports.get(index).or(ports.first()).copied();
        servers.push(Server {
            host: host.to_owned(),
            route,
            port: parse_port(settings, port)?,
        });
    }
    Ok(servers)
}

/// An item of a list, unless it is missing or empty.
fn item<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

fn parse_port(settings: &Settings, text: Option<&str>) -> Result<u16, String> {
    match text.map(str::trim) {
        None | Some("") => Ok(DEFAULT_PORT),
        Some(text) => match text.parse::<NonZeroU16>() {
            Ok(port) => Ok(port.get()),
            Err(_) => Err(settings.problem("port", "is not a port number")),
        },
    }
}

/// The host and the route of a server that has a `hostaddr`.
fn fixed_route<'a>(
    settings: &Settings,
    host: Option<&'a str>,
    address_text: &'a str,
) -> Result<(&'a str, Route), String> {
    let Ok(address) = address_text.parse() else {
        return Err(settings.problem("hostaddr", "is not an IP address"));
    };
    let name = host.filter(|host| !host.starts_with([SOCKET_PREFIX, ABSTRACT_SOCKET_PREFIX]));
    let route = Route::Fixed {
        address,
        has_host_name: name.is_some(),
    };
    Ok((name.unwrap_or(address_text), route))
}

/// The host and the route of a server that has no `hostaddr`.
fn route_by_host<'a>(
    settings: &Settings,
    host: Option<&'a str>,
) -> Result<(&'a str, Route), String> {
    let Some(host) = host else {
        // libpq's default is a socket in a folder that was chosen when libpq was built, and so
        // cannot be known here.
        let message =
            "it names no host: put a host, or the folder of a socket, in the URL or in `PGHOST`";
        return Err(message.to_owned());
    };
    if host.starts_with(ABSTRACT_SOCKET_PREFIX) {
        let why = "names an abstract socket, which callward does not support";
        return Err(settings.problem("host", why));
    }
    if host.starts_with(SOCKET_PREFIX) {
        return Ok((host, Route::UnixSocket));
    }
    Ok((host, Route::Lookup))
}

/// Writes the server as it would be in a URL.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.route == Route::UnixSocket {
            write!(f, "{}:{}", self.host.replace('/', "%2F"), self.port)
        } else if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}
