//! The servers to try, from the lists in `host`, `hostaddr` and `port`.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;

use super::settings::Settings;

const DEFAULT_PORT: u16 = 5432;

pub(super) struct Server {
    /// A host's name or address, or the folder of a Unix socket. If `host` gave none, it is `hostaddr` as text.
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

pub(super) fn list(settings: &Settings) -> Result<Vec<Server>, String> {
    let hosts = split(settings, "host")?;
    let addresses = split(settings, "hostaddr")?;
    let ports = split(settings, "port")?;
    let count = hosts.len().max(addresses.len()).max(1);
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        return Err(format!(
            "`{}` must list one address for each host",
            settings.source("hostaddr")
        ));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(format!(
            "`{}` must list one port, or one for each host",
            settings.source("port")
        ));
    }

    let mut servers = Vec::new();
    for index in 0..count {
        let host = hosts.get(index).copied().filter(|host| !host.is_empty());
        let address = addresses
            .get(index)
            .copied()
            .filter(|address| !address.is_empty());
        let (host, route) = route(settings, host, address)?;
        let port = match ports.get(index).or(ports.first()).map(|port| port.trim()) {
            None | Some("") => DEFAULT_PORT,
            Some(port) => match port.parse::<NonZeroU16>() {
                Ok(port) => port.get(),
                Err(_) => {
                    return Err(format!(
                        "`{}` is not a port number",
                        settings.source("port")
                    ));
                }
            },
        };
        servers.push(Server {
            host: host.to_owned(),
            route,
            port,
        });
    }
    Ok(servers)
}

fn split<'a>(settings: &'a Settings, keyword: &'static str) -> Result<Vec<&'a str>, String> {
    Ok(settings
        .text(keyword)?
        .map_or_else(Vec::new, |list| list.split(',').collect()))
}

fn route<'a>(
    settings: &Settings,
    host: Option<&'a str>,
    address: Option<&'a str>,
) -> Result<(&'a str, Route), String> {
    if let Some(text) = address {
        let address = text
            .parse()
            .map_err(|_| format!("`{}` is not an IP address", settings.source("hostaddr")))?;
        let name = host.filter(|host| !host.starts_with(['/', '@']));
        return Ok((
            name.unwrap_or(text),
            Route::Fixed {
                address,
                has_host_name: name.is_some(),
            },
        ));
    }
    match host {
        // libpq's default is a socket whose folder was chosen when libpq was built, so it cannot be known here.
        None => Err(
            "it names no host: put a host, or the folder of a socket, in the URL or in `PGHOST`"
                .to_owned(),
        ),
        Some(host) if host.starts_with('@') => Err(format!(
            "`{}` names an abstract socket, which callward does not support",
            settings.source("host")
        )),
        Some(host) if host.starts_with('/') => Ok((host, Route::UnixSocket)),
        Some(host) => Ok((host, Route::Lookup)),
    }
}

/// As it would be written in a URL.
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
