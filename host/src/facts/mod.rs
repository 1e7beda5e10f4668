//! What a tool call would do.

use serde::Serialize;

use crate::catalogue::Catalogue;
use crate::event::{Payload, Turn};

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Facts {
    pub(crate) unknown: Vec<String>,
}

impl Facts {
    pub(crate) fn of(_: &Payload, _: &Turn, _: &Catalogue) -> Self {
        Self::default()
    }
}
