//! What new instances are made from: a component's code, and the image that they start with.

use wasmtime::Module;
use wasmtime::component::{Component, InstancePre};

use super::bindings::PolicyIndices;
use super::cache::Native;
use super::engine;
use super::errors::Unusable;
use super::guest::Guest;
use super::link::link;

#[derive(Clone)]
pub(super) struct Template {
    pub(super) pre: InstancePre<Guest>,
    /// Where the policy's functions are among its exports.
    pub(super) indices: PolicyIndices,
    /// `None` if the component could not be [split](super::image), and has its own memory.
    pub(super) image: Option<Module>,
}

impl Template {
    pub(super) fn new(code: &Component, image: Option<Module>) -> Result<Self, Unusable> {
        let (pre, indices) = link(code, image.as_ref())?;
        Ok(Self {
            pre,
            indices,
            image,
        })
    }

    pub(super) fn code(&self) -> &Component {
        self.pre.component()
    }

    /// The same on the pooling engine, or `None` if it cannot run there.
    pub(super) fn on_pooling_engine(&self) -> Option<Self> {
        let engine = engine::pooling()?;
        let image = match &self.image {
            Some(image) => Some(image.copied_to(engine)?),
            None => None,
        };
        Self::new(&self.code().copied_to(engine)?, image).ok()
    }

    /// The same code with another image, which may be of another engine.
    pub(super) fn with_image(&self, image: &Module) -> Option<Self> {
        let engine = self.code().engine();
        let image = if wasmtime::Engine::same(engine, image.engine()) {
            image.clone()
        } else {
            image.copied_to(engine)?
        };
        Self::new(self.code(), Some(image)).ok()
    }
}
