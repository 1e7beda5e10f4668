//! What a policy's author uses: new projects, test scenarios, and imported policies.

pub(crate) mod omnigent;
pub(crate) mod project;
pub(crate) mod rule_files;
pub(crate) mod scenario;
pub(crate) mod trial;
