//! The layer between callward's library and each of its bindings.
//!
//! A binding only converts its language's values. The rest is here, so that all bindings behave
//! alike. This crate holds no policy logic.
//!
//! | To | Use |
//! |---|---|
//! | Load a policies folder | [`Service::open`] |
//! | Judge an event | [`Service::evaluate`] |
//! | Wait for an approver, or for a tool | [`Service::settle`], [`Service::guard`] |
//! | Do that for a language that has its own threads or event loop | [`Executor`] |
//! | Do anything else | [`Service::call`], with a [`Request`] |
//! | Read requests from JSON, and write replies as JSON | [`json`] |
//! | Keep a panic from unwinding into another language | [`catch_panic`] |
//!
//! To add an operation, add a variant to [`Request`] or [`StoreRequest`] and run it in the `match`
//! that the compiler points to. Then name it in `json/read.rs`, and list it in `docs/c.md`.

mod caller;
mod error;
mod executor;
pub mod json;
mod options;
mod reply;
mod request;
mod service;
#[cfg(test)]
mod tests;

pub use caller::{Caller, Message, Promise};
pub use error::{Error, ErrorKind, catch_panic};
pub use executor::{Cancel, Executor};
pub use options::{Cache, Options, StoreSource};
pub use reply::Reply;
pub use request::{Request, StoreRequest};
pub use service::{Service, call_store};
