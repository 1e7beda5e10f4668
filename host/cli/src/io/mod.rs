//! Reading files and streams, making requests, and writing for people.

pub(crate) mod facts;
pub(crate) mod files;
pub(crate) mod gist;
pub(crate) mod http;
pub(crate) mod problems;
pub(crate) mod question;
pub(crate) mod raw_object;
mod skipped;
pub(crate) mod stream;
pub(crate) mod terminal;
pub(crate) mod time;
