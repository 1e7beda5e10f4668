//! The native half of the npm package. `lib/` holds the API that users see.
//!
//! Each method takes JSON text, starts its work on the service's executor and returns at once. Its
//! `post` function is later given messages on the JavaScript thread: a name, as
//! [`json::write_message`] has them, JSON text, and an object. `lib/native.ts` gives their types.

// napi's macros add public items of their own, with no documentation.
#![allow(missing_docs)]

use std::path::PathBuf;

use callward_service::{self as service, Caller, Error, Message, StoreSource, json};
use napi::Status;
use napi::bindgen_prelude::{FnArgs, ToNapiValue};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;

type Posted<T> = FnArgs<(&'static str, String, Option<T>)>;

/// A JavaScript function that any thread can call. The event loop stays alive while it exists.
type Post<T> = ThreadsafeFunction<Posted<T>, (), Posted<T>, Status, false>;

fn send<T: ToNapiValue>(post: &Post<T>, message: (&'static str, String, Option<T>)) {
    // This fails only if the JavaScript thread has ended, and then nobody is waiting.
    post.call(message.into(), ThreadsafeFunctionCallMode::NonBlocking);
}

fn caller(post: Post<Responder>, has_approver: bool) -> Caller {
    let post = move |message| {
        let (name, text, promise) = json::write_message(message);
        send(&post, (name, text, promise.map(Responder)));
    };
    Caller::new(post, has_approver)
}

/// The threads of one JavaScript thread's calls. A worker that ends drops it, which closes it.
#[napi]
pub struct Executor(service::Executor);

#[napi]
impl Executor {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> napi::Result<Self> {
        // Otherwise starting a child process would stall the event loop until judging has ended.
        callward::ignore_forks();
        match service::Executor::start() {
            Ok(executor) => Ok(Self(executor)),
            Err(error) => Err(napi::Error::from_reason(error.to_string())),
        }
    }

    #[napi(catch_unwind)]
    pub fn open_store(&self, location: Option<String>, post: Post<Store>) {
        let source = StoreSource::from(location.map(PathBuf::from));
        self.open(post, move || source.open().map(Store));
    }

    #[napi(catch_unwind)]
    pub fn load(&self, options: String, store: &Store, post: Post<Host>) {
        let store = store.0.clone();
        self.open(post, move || {
            let mut options = json::read_options(options.as_bytes())?;
            options.store = StoreSource::Shared(store);
            service::Service::open(options).map(Host)
        });
    }

    #[napi(catch_unwind)]
    pub fn call_store(&self, store: &Store, operation: String, request: String, post: Post<()>) {
        let store = store.0.clone();
        self.reply(post, move || {
            let request = json::read_store_request(&operation, request.as_bytes())?;
            service::call_store(&store, request)
        });
    }

    #[napi(catch_unwind)]
    pub fn call(&self, host: &Host, operation: String, request: String, post: Post<()>) {
        let host = host.0.clone();
        self.reply(post, move || {
            host.call(json::read_request(&operation, request.as_bytes())?)
        });
    }

    #[napi(catch_unwind)]
    pub fn settle(&self, host: &Host, event: String, asks: bool, post: Post<Responder>) -> Cancel {
        Cancel(self.0.settle(&host.0, event.into(), caller(post, asks)))
    }

    #[napi(catch_unwind)]
    pub fn guard(&self, host: &Host, call: String, asks: bool, post: Post<Responder>) -> Cancel {
        Cancel(self.0.guard(&host.0, call.into(), caller(post, asks)))
    }

    /// Cancels every call, and blocks until their records are written.
    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

impl Executor {
    /// Runs `work`, and posts the object that it makes.
    fn open<T: ToNapiValue>(
        &self,
        post: Post<T>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) {
        self.0.run(work, move |result| match result {
            Ok(opened) => send(&post, ("done", "null".to_owned(), Some(opened))),
            Err(error) => send_last(&post, Message::Failed(error)),
        });
    }

    /// Runs `work`, and posts the JSON of its reply.
    fn reply(
        &self,
        post: Post<()>,
        work: impl FnOnce() -> Result<service::Reply, Error> + Send + 'static,
    ) {
        let work = || Ok(json::write_reply(&work()?).to_string());
        self.0.run(work, move |result| match result {
            Ok(reply) => send_last(&post, Message::Done(reply)),
            Err(error) => send_last(&post, Message::Failed(error)),
        });
    }
}

/// Sends a message that ends a call, and so brings no promise.
fn send_last<T: ToNapiValue>(post: &Post<T>, message: Message) {
    let (name, text, _) = json::write_message(message);
    send(post, (name, text, None));
}

#[napi]
pub struct Store(callward::Store);

#[napi]
pub struct Host(service::Service);

/// Stops one call of `settle` or `guard`.
#[napi]
pub struct Cancel(service::Cancel);

#[napi]
impl Cancel {
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

/// How JavaScript hands back an approver's answer or a tool's result.
#[napi]
pub struct Responder(service::Promise);

#[napi]
impl Responder {
    #[napi(catch_unwind)]
    pub fn resolve(&self, json: String) {
        self.0.resolve(json);
    }

    #[napi(catch_unwind)]
    pub fn reject(&self, message: String) {
        self.0.reject(message);
    }
}
