//! What the built-in policies must read alike: patterns for tools and hosts, and the folders that
//! an event names.

mod folders;
mod hosts;
mod tools;

pub use folders::{folder_paths, split, workspace_paths};
pub use hosts::{HostPattern, is_domain};
pub use tools::{Matcher, ToolsPattern};
