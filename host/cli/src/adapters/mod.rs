//! The ways in which an agent's runtime reaches the command: as a hook, or through an MCP proxy.

pub(crate) mod hook;
pub(crate) mod mcp;
