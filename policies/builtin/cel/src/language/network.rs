//! IP addresses and CIDR ranges, as in CEL's network extension.

use std::any::Any;
use std::net::IpAddr;
use std::sync::LazyLock;

use cel::common::types::{CelBool, CelInt, CelString, STRING_TYPE, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError};
use ipnet::IpNet;

use super::argument;

/// Declares a CEL type that wraps a Rust one.
macro_rules! opaque {
    ($name:ident($inner:ty), $cel_name:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        struct $name($inner);

        impl StaticVal for $name {}

        impl Val for $name {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: LazyLock<Type> = LazyLock::new(|| Type::new_opaque_type($cel_name));
                &TYPE
            }

            fn equals(&self, other: &dyn Val) -> bool {
                other.downcast_ref::<Self>() == Some(self)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(*self)
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }
    };
}

opaque!(Ip(IpAddr), "net.IP");
opaque!(Cidr(IpNet), "net.CIDR");

type Arguments<'a, 'b, 'v> = &'a [CowVal<'b, 'v>];
type Returned<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    let (ip_type, cidr_type) = (|| Ip::cel_type().to_owned(), || Cidr::cel_type().to_owned());
    env.add_type(ip_type())?;
    env.add_type(cidr_type())?;

    let mut global = |name: &str, takes: Type, run| {
        env.add_overload(name, &format!("{name}_{}", takes.name()), vec![takes], run)
    };
    global("ip", STRING_TYPE, |a| Ok(CowVal::owned(Ip(ip(&a, 0)?))))?;
    global("cidr", STRING_TYPE, |a| {
        Ok(CowVal::owned(Cidr(cidr(&a, 0)?)))
    })?;
    global("isIP", STRING_TYPE, |a| boolean(ip(&a, 0).is_ok()))?;
    global("isCIDR", STRING_TYPE, |a| boolean(cidr(&a, 0).is_ok()))?;
    global("ip.isCanonical", STRING_TYPE, |a| {
        boolean(ip(&a, 0)?.to_string() == text(&a, 0)?)
    })?;
    global("string", ip_type(), |a| {
        Ok(CowVal::owned(CelString::from(ip(&a, 0)?.to_string())))
    })?;
    global("string", cidr_type(), |a| {
        Ok(CowVal::owned(CelString::from(cidr(&a, 0)?.to_string())))
    })?;

    let mut of_ip = |name, run| env.add_member_overload(name, name, ip_type(), Vec::new(), run);
    of_ip("family", |a| {
        Ok(CowVal::owned(CelInt::from(if ip(&a, 0)?.is_ipv4() {
            4
        } else {
            6
        })))
    })?;
    of_ip("isUnspecified", |a| boolean(ip(&a, 0)?.is_unspecified()))?;
    of_ip("isLoopback", |a| boolean(ip(&a, 0)?.is_loopback()))?;
    of_ip("isLinkLocalUnicast", |a| {
        boolean(is_link_local_unicast(ip(&a, 0)?))
    })?;
    of_ip("isLinkLocalMulticast", |a| {
        boolean(is_link_local_multicast(ip(&a, 0)?))
    })?;
    of_ip("isGlobalUnicast", |a| {
        boolean(is_global_unicast(ip(&a, 0)?))
    })?;

    let mut of_cidr = |name: &str, takes: Option<Type>, run| {
        let id = format!(
            "{name}_{}",
            takes.as_ref().map(Type::name).unwrap_or_default()
        );
        env.add_member_overload(name, &id, cidr_type(), takes.into_iter().collect(), run)
    };
    of_cidr("ip", None, |a| Ok(CowVal::owned(Ip(cidr(&a, 0)?.addr()))))?;
    of_cidr("masked", None, |a| {
        Ok(CowVal::owned(Cidr(cidr(&a, 0)?.trunc())))
    })?;
    of_cidr("prefixLength", None, |a| {
        Ok(CowVal::owned(CelInt::from(i64::from(
            cidr(&a, 0)?.prefix_len(),
        ))))
    })?;
    for takes in [ip_type(), STRING_TYPE] {
        of_cidr("containsIP", Some(takes), |a| {
            boolean(cidr(&a, 0)?.contains(&ip(&a, 1)?))
        })?;
    }
    for takes in [cidr_type(), STRING_TYPE] {
        of_cidr("containsCIDR", Some(takes), |a| {
            boolean(cidr(&a, 0)?.contains(&cidr(&a, 1)?))
        })?;
    }
    Ok(())
}

fn boolean<'b, 'v>(value: bool) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

fn text<'a>(arguments: Arguments<'a, '_, '_>, index: usize) -> Result<&'a str, ExecutionError> {
    Ok(argument::<CelString>(arguments, index)?.inner())
}

/// An argument that is an address, or the text of one.
fn ip(arguments: Arguments, index: usize) -> Result<IpAddr, ExecutionError> {
    if let Ok(Ip(address)) = argument(arguments, index) {
        return Ok(*address);
    }
    let text = text(arguments, index)?;
    let address = parse_address(text).map(|address| address.to_canonical());
    address.ok_or_else(|| {
        ExecutionError::function_error("ip", format!("`{text}` is not an IP address"))
    })
}

/// An argument that is a range, or the text of one.
fn cidr(arguments: Arguments, index: usize) -> Result<IpNet, ExecutionError> {
    if let Ok(Cidr(range)) = argument(arguments, index) {
        return Ok(*range);
    }
    let text = text(arguments, index)?;
    let range = text
        .split_once('/')
        .and_then(|(address, _)| parse_address(address))
        .and_then(|_| text.parse().ok());
    range.ok_or_else(|| {
        ExecutionError::function_error("cidr", format!("`{text}` is not a CIDR range"))
    })
}

/// The extension refuses a dotted IPv4 address inside an IPv6 one.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.is_ipv4() || !text.contains('.'))
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => {
            matches!(address.octets(), [0xff, flags_and_scope, ..] if flags_and_scope & 0x0f == 2)
        }
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(broadcast
        || address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address))
}
