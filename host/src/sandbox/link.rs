//! Checks that a component is a policy, and connects its imports to the host's functions.

use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Engine, Module};

use super::bindings::PolicyIndices;
use super::errors::{BUILD_HELP, Unusable};
use super::guest::Guest;
use super::{image, imports, wasi};

/// The interface that a policy exports, up to its version.
const GUARD_EXPORT: &str = "callward:policy/guard@";
/// The host's own interfaces, up to their minor version.
const HOST_IMPORTS: [&str; 2] = ["callward:policy/host@1.", "callward:policy/types@1."];

type Linked = (InstancePre<Guest>, PolicyIndices);

/// `image` must be given if the component has been [split](image), and only then.
pub(super) fn link(component: &Component, image: Option<&Module>) -> Result<Linked, Unusable> {
    check_exports(component.engine(), component)?;
    check_imports(component, image.is_some())?;
    resolve_imports(component, image).map_err(|error| {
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
        .filter(|name| !name.starts_with(image::ADDED_PREFIX))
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

/// The names of what the component's author had it import.
pub(super) fn own_imports(component: &Component, is_split: bool) -> Vec<String> {
    let component_type = component.component_type();
    let names = component_type.imports(component.engine());
    let own = names.filter(|(name, _)| !is_split || *name != image::IMPORT);
    own.map(|(name, _)| name.to_owned()).collect()
}

fn check_imports(component: &Component, is_split: bool) -> Result<(), Unusable> {
    for name in own_imports(component, is_split) {
        let is_host_import = HOST_IMPORTS.iter().any(|prefix| name.starts_with(prefix));
        if !is_host_import && !wasi::offers(&name) {
            let message = format!("it imports `{name}`, which callward does not offer");
            let help = "a policy may import callward:policy/host, \
                        and WASI 0.2, which here gives no authority";
            return Err(Unusable::new(message, help));
        }
    }
    Ok(())
}

fn resolve_imports(component: &Component, image: Option<&Module>) -> wasmtime::Result<Linked> {
    let mut linker = Linker::new(component.engine());
    if let Some(image) = image {
        linker.root().module(image::IMPORT, image)?;
    }
    imports::add(&mut linker)?;
    wasi::add(&mut linker, component)?;
    let pre = linker.instantiate_pre(component)?;
    let indices = PolicyIndices::new(&pre)?;
    Ok((pre, indices))
}
