//! IP addresses and CIDR ranges, as in CEL's network extension.

use std::any::Any;
use std::net::IpAddr;
use std::sync::LazyLock;

use cel::common::functions::Function;
use cel::common::types::{CelBool, CelInt, CelString, STRING_TYPE, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError};
use ipnet::IpNet;

use super::{Arguments, Returned, argument};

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

pub(super) fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_type(ip_type())?;
    env.add_type(cidr_type())?;
    add_functions(env)?;
    add_ip_methods(env)?;
    add_cidr_methods(env)
}

fn ip_type() -> Type {
    Ip::cel_type().to_owned()
}

fn cidr_type() -> Type {
    Cidr::cel_type().to_owned()
}

fn add_functions(env: &mut Env) -> Result<(), DeclarationError> {
    let mut add = |name: &str, parameter: Type, function: Function| {
        let id = format!("{name}_{}", parameter.name());
        env.add_overload(name, &id, vec![parameter], function)
    };
    add("ip", STRING_TYPE, |args| owned(Ip(ip(&args, 0)?)))?;
    add("cidr", STRING_TYPE, |args| owned(Cidr(cidr(&args, 0)?)))?;
    add("isIP", STRING_TYPE, |args| boolean(ip(&args, 0).is_ok()))?;
    add("isCIDR", STRING_TYPE, |args| {
        boolean(cidr(&args, 0).is_ok())
    })?;
    add("ip.isCanonical", STRING_TYPE, is_canonical)?;
    add("string", ip_type(), |args| string(ip(&args, 0)?))?;
    add("string", cidr_type(), |args| string(cidr(&args, 0)?))
}

fn add_ip_methods(env: &mut Env) -> Result<(), DeclarationError> {
    let mut add = |name: &str, method: Function| {
        env.add_member_overload(name, name, ip_type(), Vec::new(), method)
    };
    add("family", family)?;
    add("isUnspecified", |args| {
        boolean(ip(&args, 0)?.is_unspecified())
    })?;
    add("isLoopback", |args| boolean(ip(&args, 0)?.is_loopback()))?;
    add("isLinkLocalUnicast", |args| {
        boolean(is_link_local_unicast(ip(&args, 0)?))
    })?;
    add("isLinkLocalMulticast", |args| {
        boolean(is_link_local_multicast(ip(&args, 0)?))
    })?;
    add("isGlobalUnicast", |args| {
        boolean(is_global_unicast(ip(&args, 0)?))
    })
}

fn add_cidr_methods(env: &mut Env) -> Result<(), DeclarationError> {
    let mut add = |name: &str, parameters: Vec<Type>, method: Function| {
        let type_names: String = parameters.iter().map(Type::name).collect();
        let id = format!("{name}_{type_names}");
        env.add_member_overload(name, &id, cidr_type(), parameters, method)
    };
    add("ip", vec![], |args| owned(Ip(cidr(&args, 0)?.addr())))?;
    add("masked", vec![], |args| {
        owned(Cidr(cidr(&args, 0)?.trunc()))
    })?;
    add("prefixLength", vec![], prefix_length)?;
    add("containsIP", vec![ip_type()], contains_ip)?;
    add("containsIP", vec![STRING_TYPE], contains_ip)?;
    add("containsCIDR", vec![cidr_type()], contains_cidr)?;
    add("containsCIDR", vec![STRING_TYPE], contains_cidr)
}

fn is_canonical<'b, 'v>(args: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    boolean(ip(&args, 0)?.to_string() == text(&args, 0)?)
}

fn family<'b, 'v>(args: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let version = if ip(&args, 0)?.is_ipv4() { 4 } else { 6 };
    owned(CelInt::from(version))
}

fn prefix_length<'b, 'v>(args: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let length = cidr(&args, 0)?.prefix_len();
    owned(CelInt::from(i64::from(length)))
}

fn contains_ip<'b, 'v>(args: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    boolean(cidr(&args, 0)?.contains(&ip(&args, 1)?))
}

fn contains_cidr<'b, 'v>(args: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    boolean(cidr(&args, 0)?.contains(&cidr(&args, 1)?))
}

fn owned<'b, 'v>(value: impl Val + 'v) -> Returned<'b, 'v> {
    Ok(CowVal::owned(value))
}

fn boolean<'b, 'v>(value: bool) -> Returned<'b, 'v> {
    owned(CelBool::from(value))
}

fn string<'b, 'v>(value: impl ToString) -> Returned<'b, 'v> {
    owned(CelString::from(value.to_string()))
}

/// An argument that is a string.
fn text<'a>(args: &'a [CowVal<'_, '_>], index: usize) -> Result<&'a str, ExecutionError> {
    Ok(argument::<CelString>(args, index)?.inner())
}

/// An argument that is an address, or the text of one.
fn ip(args: &[CowVal], index: usize) -> Result<IpAddr, ExecutionError> {
    if let Ok(Ip(address)) = argument(args, index) {
        return Ok(*address);
    }
    let text = text(args, index)?;
    let Some(address) = parse_address(text) else {
        let message = format!("`{text}` is not an IP address");
        return Err(ExecutionError::function_error("ip", message));
    };
    Ok(address.to_canonical())
}

/// An argument that is a range, or the text of one.
fn cidr(args: &[CowVal], index: usize) -> Result<IpNet, ExecutionError> {
    if let Ok(Cidr(range)) = argument(args, index) {
        return Ok(*range);
    }
    let text = text(args, index)?;
    let Some(range) = parse_range(text) else {
        let message = format!("`{text}` is not a CIDR range");
        return Err(ExecutionError::function_error("cidr", message));
    };
    Ok(range)
}

fn parse_address(text: &str) -> Option<IpAddr> {
    let address: IpAddr = text.parse().ok()?;
    // The extension refuses a dotted IPv4 address inside an IPv6 one, as in `::ffff:1.2.3.4`.
    if address.is_ipv6() && text.contains('.') {
        return None;
    }
    Some(address)
}

fn parse_range(text: &str) -> Option<IpNet> {
    // `IpNet` accepts addresses that the extension does not, so that half is checked first.
    let (address, _) = text.split_once('/')?;
    parse_address(address)?;
    text.parse().ok()
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Whether it is in 224.0.0.0/24, or is an IPv6 multicast address whose scope is the link.
fn is_link_local_multicast(address: IpAddr) -> bool {
    const SCOPE_BITS: u8 = 0x0f;
    const LINK_LOCAL_SCOPE: u8 = 2;
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => {
            let [_, flags_and_scope, ..] = address.octets();
            address.is_multicast() && flags_and_scope & SCOPE_BITS == LINK_LOCAL_SCOPE
        }
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(address) if address.is_broadcast());
    !(is_broadcast
        || address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || is_link_local_unicast(address))
}
