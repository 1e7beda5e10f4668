//! Mistakes that can be found at load. In Rego most of them would only make a rule undefined, and
//! so a `deny` would never hold.

mod calls;
mod data;
mod input;
mod rules;

use callward_policy::{ConfigError, Phase};
use regorus::Value;

use crate::TEXT_POINTER;
use crate::outline::Outline;

/// Fails on a certain mistake, and warns of a likely one.
pub(crate) fn all(outline: &Outline, data: &Value, phases: &[Phase]) -> Result<(), ConfigError> {
    let mut errors = rules::mistakes(outline);
    errors.extend(calls::mistakes(outline));
    errors.extend(data::mistakes(outline, data));
    ConfigError::all(errors)?;
    rules::warn_of_unused(outline);
    data::warn_of_unread(outline, data);
    input::warn_of_slips(outline, phases);
    Ok(())
}

fn warn(warning: ConfigError) {
    callward_policy::warn(warning.at(TEXT_POINTER));
}
