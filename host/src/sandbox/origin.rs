//! Where a policy's new instances come from.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use wasmtime::Module;

use super::instance::Instance;
use super::template::Template;
use super::{Compiled, Limits, Refusal, wit};
use crate::deadline::Deadline;
use crate::fault::Fault;

/// How many configured images a process holds. Each takes megabytes, and an open file or two. The
/// instances of any further policy are configured one by one.
const MAX_HELD_IMAGES: usize = 64;

static HELD_IMAGES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Origin {
    template: Template,
    /// The same on the pooling engine, for a policy that gets many fresh instances.
    pooled: Option<Template>,
    /// What a new instance is configured with. `None` if it starts from an image that is.
    setup: Option<Setup>,
    pub(super) config_bytes: usize,
    pub(super) limits: Limits,
    /// What the policy reads under `/settings`.
    settings: Arc<Value>,
    /// These two are held for as long as the policy is.
    _compiled: Option<Arc<Compiled>>,
    _permit: Option<ImagePermit>,
}

/// The arguments of `configure`.
pub(super) struct Setup {
    pub(super) config: String,
    pub(super) phases: Vec<wit::Phase>,
}

/// One of the [`MAX_HELD_IMAGES`].
pub(super) struct ImagePermit(());

impl ImagePermit {
    pub(super) fn take() -> Option<Self> {
        let permit = Self(());
        (HELD_IMAGES.fetch_add(1, Ordering::Relaxed) < MAX_HELD_IMAGES).then_some(permit)
    }
}

impl Drop for ImagePermit {
    fn drop(&mut self) {
        HELD_IMAGES.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Origin {
    /// For instances that start blank, and are each configured.
    pub(super) fn blank(
        compiled: Arc<Compiled>,
        setup: Setup,
        limits: Limits,
        settings: &Arc<Value>,
    ) -> Self {
        Self {
            template: compiled.template.clone(),
            pooled: None,
            config_bytes: setup.config.len(),
            setup: Some(setup),
            limits,
            settings: Arc::clone(settings),
            _compiled: Some(compiled),
            _permit: None,
        }
    }

    /// For instances that start from the configured image of this template.
    pub(super) fn of_image(
        (template, permit): (Template, ImagePermit),
        config_bytes: usize,
        limits: Limits,
        settings: &Arc<Value>,
    ) -> Self {
        Self {
            template,
            pooled: None,
            setup: None,
            config_bytes,
            limits,
            settings: Arc::clone(settings),
            _compiled: None,
            _permit: Some(permit),
        }
    }

    pub(super) fn use_pooling_engine(&mut self, template: Option<&Template>) {
        self.pooled = template.cloned();
    }

    /// Has instances start from this image from now on, if it fits.
    pub(super) fn use_image(&mut self, image: &Module, permit: ImagePermit) {
        if let Some(template) = self.template.with_image(image) {
            self.template = template;
            self.pooled = self.pooled.take().and_then(|own| own.with_image(image));
            self.setup = None;
            self._permit = Some(permit);
        }
    }

    /// Makes a configured instance, within the budget of loading.
    pub(super) fn instance(&self, deadline: &Deadline) -> Result<Instance, Fault> {
        let budget = self.limits.for_loading(self.config_bytes);
        let start =
            |template| Instance::start(template, &self.settings, self.limits, budget, deadline);
        // The pooling engine has few slots. If it is full, the ordinary one is used.
        let mut instance = match self.pooled.as_ref().map(start) {
            Some(Ok(instance)) => instance,
            _ => start(&self.template).map_err(|crash| crash.fault)?,
        };
        let Some(Setup { config, phases }) = &self.setup else {
            instance.note_configured(self.config_bytes);
            return Ok(instance);
        };
        match instance.configure(config, phases, budget, deadline) {
            Ok(_) => Ok(instance),
            Err(Refusal::Fault(fault)) => Err(fault),
            Err(Refusal::Problems(_)) => Err(Fault::policy_error(
                "it refused the configuration that it took at load",
            )),
        }
    }
}
