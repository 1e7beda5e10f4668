//! Takes a compiled component through its first two calls, `describe` and `configure`.
//!
//! What those leave can be saved in the cache, for a later process to start from.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmtime::Module;

use super::cache::Cache;
use super::errors::Crash;
use super::instance::Instance;
use super::origin::{ImagePermit, Origin, Setup};
use super::template::Template;
use super::{
    Compiled, Compiler, ConfigProblem, Description, Isolation, Limits, Refusal, Sandbox, Wasm,
    engine, translate,
};
use crate::deadline::Deadline;
use crate::event::Phase;
use crate::fault::Fault;

/// What the operator has set for a policy's instances.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) limits: Limits,
    pub(crate) isolation: Isolation,
    /// What the policy reads under `/settings`.
    pub(crate) settings: &'a Arc<Value>,
}

/// A component that has started and described itself, and is yet to be configured.
pub(crate) struct Loading<'a> {
    pub(crate) description: Description,
    compiled: Arc<Compiled>,
    terms: Terms<'a>,
    instance: Instance,
}

/// A component that has taken its configuration, and what it reported as it did.
pub(crate) struct Configured<'a> {
    /// The names of its rules.
    pub(crate) rules: Vec<String>,
    pub(crate) warnings: Vec<ConfigProblem>,
    loading: Loading<'a>,
    setup: Setup,
}

/// The note of a saved image.
#[derive(Serialize, Deserialize)]
struct Saved<T> {
    config_bytes: usize,
    report: T,
}

impl<'a> Loading<'a> {
    pub(crate) fn start(compiled: Arc<Compiled>, terms: Terms<'a>) -> Result<Self, Fault> {
        let budget = terms.limits.for_loading(0);
        let deadline = Deadline::none();
        let template = &compiled.template;
        let mut instance =
            Instance::start(template, terms.settings, terms.limits, budget, &deadline)
                .map_err(Crash::explained)?;
        let description = instance
            .describe(budget, &deadline)
            .map_err(|fault| instance.explain(fault))?;
        Ok(Self {
            description: Description::new(description, &compiled),
            compiled,
            terms,
            instance,
        })
    }

    /// Gives the component its configuration, and the phases in which it will be called.
    pub(crate) fn configure(
        mut self,
        config: &Value,
        phases: &[Phase],
    ) -> Result<Configured<'a>, Refusal> {
        let setup = Setup {
            config: config.to_string(),
            phases: phases.iter().map(|&phase| phase.into()).collect(),
        };
        let budget = self.terms.limits.for_loading(setup.config.len());
        let instance = &mut self.instance;
        let answer = instance.configure(&setup.config, &setup.phases, budget, &Deadline::none());
        let rules = match answer {
            Err(Refusal::Fault(fault)) => return Err(instance.explain(fault).into()),
            answer => answer?,
        };
        Ok(Configured {
            rules,
            warnings: instance.take_warnings(),
            loading: self,
            setup,
        })
    }
}

impl Configured<'_> {
    /// Makes it ready to run. For a host that lives long, this spends some time to make each fresh
    /// instance start sooner.
    pub(crate) fn into_sandbox(self, compiler: &Compiler) -> Sandbox {
        let compiled = Arc::clone(&self.loading.compiled);
        let (mut sandbox, instance) = self.into_parts();
        match &sandbox.idle {
            Some(idle) => idle.put(Box::new(instance)),
            None if compiler.options.short_lived => {}
            None => {
                let origin = &mut sandbox.origin;
                origin.use_pooling_engine(compiled.on_pooling_engine());
                if let Some(permit) = ImagePermit::take()
                    && let Some(image) = image_of(instance, &compiled, origin)
                {
                    origin.use_image(&image, permit);
                }
            }
        }
        sandbox
    }

    /// Makes it ready to run, and saves its image and `report` for [`Sandbox::restore`].
    ///
    /// `digest` must cover all that the component and its configuration were made from.
    pub(crate) fn into_saved_sandbox(
        self,
        compiler: &Compiler,
        digest: &str,
        report: &impl Serialize,
    ) -> Sandbox {
        let compiled = Arc::clone(&self.loading.compiled);
        let can_be_saved =
            compiled.template.image.is_some() && self.loading.instance.can_be_imaged();
        let (Some(cache), true, Some(permit)) =
            (&compiler.cache, can_be_saved, ImagePermit::take())
        else {
            return self.into_sandbox(compiler);
        };
        let (mut sandbox, instance) = self.into_parts();
        let origin = &mut sandbox.origin;
        let saved = Saved {
            config_bytes: origin.config_bytes,
            report,
        };
        if let Some(image) = image_of(instance, &compiled, origin)
            && let Ok(note) = serde_json::to_vec(&saved)
        {
            cache.save(&Cache::key(image.engine(), digest), &image, &note);
            origin.use_image(&image, permit);
        }
        sandbox
    }

    fn into_parts(self) -> (Sandbox, Instance) {
        let Loading {
            compiled,
            terms,
            instance,
            ..
        } = self.loading;
        let origin = Origin::blank(compiled, self.setup, terms.limits, terms.settings);
        (Sandbox::new(origin, terms.isolation), instance)
    }
}

fn image_of(instance: Instance, compiled: &Compiled, origin: &Origin) -> Option<Module> {
    let blank = compiled.template.image.as_ref()?;
    let wasm = instance.into_image(origin.limits.for_loading(origin.config_bytes))?;
    translate::image(blank.engine(), &wasm)
}

impl Sandbox {
    /// What [`Configured::into_saved_sandbox`] saved under this digest, if the cache still has it.
    pub(crate) fn restore<T: DeserializeOwned>(
        compiler: &Compiler,
        wasm: Wasm,
        digest: &str,
        terms: Terms,
    ) -> Option<(Self, T)> {
        let engine = engine::engine().ok()?;
        let cache = compiler.cache.as_ref()?;
        let permit = ImagePermit::take()?;
        let (image, note) = cache.load(engine, &Cache::key(engine, digest))?;
        let saved: Saved<T> = serde_json::from_slice(&note).ok()?;
        let code = compiler.cached_code(engine, wasm.digest())?;
        let template = Template::new(&code, Some(image)).ok()?;
        let origin = Origin::of_image(
            (template, permit),
            saved.config_bytes,
            terms.limits,
            terms.settings,
        );
        Some((Self::new(origin, terms.isolation), saved.report))
    }
}
