//! What a policy's author uses: new projects, test scenarios, and policies imported from omnigent.

pub(crate) mod omnigent;
pub(crate) mod project;
pub(crate) mod scenario;
