//! The text decoding and folder lookups that the callward library and command share.
//!
//! This crate is published only because they depend on it. It has no stable API.

pub mod folders;
pub mod json;
pub mod text;
