//! Stands in for every WASI function that would need authority.
//!
//! A stub gives the emptiest answer that its type allows: an error, none or an empty list. If the
//! type allows no such answer, the stub traps.

use wasmtime::Result;
use wasmtime::component::types::Type;
use wasmtime::component::{LinkerInstance, Val};

use super::{Nothing, new_handle};
use crate::fault::Fault;
use crate::sandbox::guest::{Caller, Guest};
use crate::verdict::Cause;

/// The functions of this interface must not return, so they always trap.
const EXIT_INTERFACE: &str = "wasi:cli/exit";

/// The cases of WASI's various error types that mean that access is refused.
const REFUSALS: [&str; 5] = [
    "access",
    "access-denied",
    "closed",
    "forbidden",
    "HTTP-request-denied",
];

pub(super) fn define(
    linker: &mut LinkerInstance<Guest>,
    interface: &str,
    name: &str,
) -> Result<()> {
    let full_name = format!("{interface}#{name}");
    let is_exit = interface == EXIT_INTERFACE;
    linker.func_new(name, move |mut caller, signature, arguments, results| {
        caller.data().timer.check()?;
        release_handles(&mut caller, arguments)?;
        if is_exit {
            return Err(forbidden(&full_name).into());
        }
        for (result, ty) in results.iter_mut().zip(signature.results()) {
            *result = emptiest(&mut caller, &ty).ok_or_else(|| forbidden(&full_name))?;
        }
        Ok(())
    })
}

fn forbidden(function: &str) -> Fault {
    let message = format!("it called {function}, which a policy cannot use");
    Fault::new(Cause::Trap, message)
}

/// Gives back the handles that a call was lent.
fn release_handles(caller: &mut Caller, arguments: &[Val]) -> Result<()> {
    for argument in arguments {
        if let Val::Resource(handle) = argument {
            handle.try_into_resource::<Nothing>(&mut *caller)?;
        }
    }
    Ok(())
}

/// The value of a type that gives the guest nothing, if the type has one.
fn emptiest(caller: &mut Caller, ty: &Type) -> Option<Val> {
    let value = match ty {
        Type::List(_) => Val::List(Vec::new()),
        Type::Option(_) => Val::Option(None),
        Type::String => Val::String(String::new()),
        Type::Own(_) => Val::Resource(
            new_handle(caller.data_mut())
                .try_into_resource_any(caller)
                .ok()?,
        ),
        Type::Result(result) => match result.err() {
            Some(error_type) => {
                let error = emptiest(caller, &error_type)?;
                Val::Result(Err(Some(Box::new(error))))
            }
            None => Val::Result(Err(None)),
        },
        Type::Enum(errors) => {
            let name = errors.names().find(|name| REFUSALS.contains(name))?;
            Val::Enum(name.to_owned())
        }
        Type::Variant(errors) => {
            let mut cases = errors.cases();
            let case = cases.find(|case| case.ty.is_none() && REFUSALS.contains(&case.name))?;
            Val::Variant(case.name.to_owned(), None)
        }
        _ => return None,
    };
    Some(value)
}
