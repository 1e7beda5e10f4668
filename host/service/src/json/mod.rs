//! The JSON form of the service, which `docs/c.md` describes.
//!
//! This is the only place where an operation is a name. It converts, and does no work of its own.
//!
//! ```
//! use callward::Store;
//! use callward_service::{call_store, json};
//!
//! let request = json::read_store_request("records", br#"{"session": "s1", "last": 10}"#)?;
//! let reply = call_store(&Store::memory(), request)?;
//! assert_eq!(json::write_reply(&reply).to_string(), "[]");
//! # Ok::<(), callward_service::Error>(())
//! ```

mod fields;
mod read;
mod write;

pub use read::{read_answer, read_options, read_request, read_store_request, read_tool_result};
pub use write::{write_error, write_guarded, write_message, write_reply};
