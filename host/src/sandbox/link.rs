//! Checks that a component is a policy, and connects its imports to the host's functions.

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::bindings::PolicyPre;
use super::errors::{BUILD_HELP, Unusable};
use super::guest::Guest;
use super::{imports, wasi};

/// The interface that a policy exports, up to its version.
const GUARD_EXPORT: &str = "callward:policy/guard@";
/// The host's own interfaces, up to their minor version.
const HOST_IMPORTS: [&str; 2] = ["callward:policy/host@1.", "callward:policy/types@1."];

pub(super) fn link(engine: &Engine, component: &Component) -> Result<PolicyPre<Guest>, Unusable> {
    check_exports(engine, component)?;
    check_imports(engine, component)?;
    resolve_imports(engine, component).map_err(|error| {
        let message = format!("it does not fit the world callward:policy@1.1.0: {error:#}");
        let help = "it may need a later callward; if not, build it against this release's WIT";
        Unusable::new(message, help)
    })
}

fn check_exports(engine: &Engine, component: &Component) -> Result<(), Unusable> {
    let component_type = component.component_type();
    let exports: Vec<_> = component_type
        .exports(engine)
        .map(|(name, _)| name)
        .collect();
    let version = exports
        .iter()
        .find_map(|name| name.strip_prefix(GUARD_EXPORT));
    match version {
        Some(version) if version.starts_with("1.") => Ok(()),
        Some(version) => {
            let message =
                format!("it was built for callward:policy@{version}, and this host runs version 1");
            let help = "upgrade callward, or build the policy against this release's WIT";
            Err(Unusable::new(message, help))
        }
        None => Err(of_another_world(&exports)),
    }
}

fn of_another_world(exports: &[&str]) -> Unusable {
    let exports = if exports.is_empty() {
        "nothing".to_owned()
    } else {
        exports.join(", ")
    };
    let message = format!(
        "it is a component of another world: it exports {exports}, and not {GUARD_EXPORT}1.1.0"
    );
    Unusable::new(message, BUILD_HELP)
}

fn check_imports(engine: &Engine, component: &Component) -> Result<(), Unusable> {
    for (name, _) in component.component_type().imports(engine) {
        let is_host_import = HOST_IMPORTS.iter().any(|prefix| name.starts_with(prefix));
        if !is_host_import && !wasi::offers(name) {
            let message = format!("it imports `{name}`, which callward does not offer");
            let help = "a policy may import callward:policy/host, \
                        and WASI 0.2, which here gives no authority";
            return Err(Unusable::new(message, help));
        }
    }
    Ok(())
}

fn resolve_imports(engine: &Engine, component: &Component) -> wasmtime::Result<PolicyPre<Guest>> {
    let mut linker = Linker::new(engine);
    imports::add(&mut linker)?;
    wasi::add(&mut linker, component)?;
    PolicyPre::new(linker.instantiate_pre(component)?)
}
