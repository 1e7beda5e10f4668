//! The C ABI of callward. `include/callward.h` is generated from this file.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use callward::Event;
use callward_service::{Failure, Opened, caught};
use serde_json::{Value, json};

/// A loaded policies folder and its store. Any number of threads can use one at once.
pub struct CallwardHost(Opened);

/// Loads a policies folder. `options` is `{"policies": FOLDER}`, with any of `store`, `cache`, `watch` and
/// `runtime_asks`.
///
/// Returns NULL on failure, and then sets `*error`, unless `error` is NULL, to `{"error": {"kind", "message"}}`.
/// Pass the host to `callward_close`, and the error to `callward_free`.
///
/// # Safety
///
/// `options` is NULL or ends with a NUL. `error` is NULL or can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_open(
    options: *const c_char,
    error: *mut *mut c_char,
) -> *mut CallwardHost {
    // SAFETY: the caller promises this of both pointers.
    let (options, error) = unsafe { (bytes(options), error.as_mut()) };
    let (host, failure) = match caught(|| Opened::new(options, None)) {
        Ok(opened) => (Box::into_raw(Box::new(CallwardHost(opened))), None),
        Err(failure) => (ptr::null_mut(), Some(failure)),
    };
    if let Some(error) = error {
        *error = failure.map_or(ptr::null_mut(), |failure| owned(&failed(&failure)));
    }
    host
}

/// Judges the event in the `length` bytes at `event`, and returns the decision as JSON. Pass it to `callward_free`.
///
/// It never returns NULL: bad input, a NULL host or any fault is a DENY. It never waits for a person.
/// The text starts with `{"result":"`, so the verdict can be read without a JSON parser.
///
/// # Safety
///
/// `host` is NULL or is open. `event` is NULL, or `length` bytes can be read there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_evaluate(
    host: *const CallwardHost,
    event: *const c_char,
    length: usize,
) -> *mut c_char {
    // SAFETY: the caller promises this of both pointers.
    let (host, event) = unsafe {
        (
            host.as_ref(),
            if event.is_null() {
                &[]
            } else {
                std::slice::from_raw_parts(event.cast(), length)
            },
        )
    };
    let decided = caught(|| {
        Ok(serde_json::to_string(
            &opened(host)?.host.evaluate(&Event::from_json(event)),
        )?)
    });
    owned(&decided.unwrap_or_else(|failure| {
        format!(
            r#"{{"result":"DENY","cause":"trap","reason":{}}}"#,
            json!(failure.message)
        )
    }))
}

/// Runs any other operation, such as `answer`, `confirm` or `records`. `request` is a JSON object, or NULL for `{}`.
///
/// Returns `{"ok": VALUE}` or `{"error": {"kind", "message"}}`, and never NULL. Pass it to `callward_free`.
///
/// # Safety
///
/// `host` is NULL or is open. `operation` and `request` are each NULL or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_call(
    host: *const CallwardHost,
    operation: *const c_char,
    request: *const c_char,
) -> *mut c_char {
    // SAFETY: the caller promises this of all three pointers.
    let (host, operation, request) = unsafe { (host.as_ref(), bytes(operation), bytes(request)) };
    let reply = caught(|| opened(host)?.call(&String::from_utf8_lossy(operation), request));
    owned(&reply.map_or_else(|failure| failed(&failure), |value| json!({"ok": value})))
}

/// Frees text that another of these functions returned. NULL is ignored.
///
/// # Safety
///
/// `text` is NULL, or came from this library and has been neither changed nor freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `CString::into_raw`, in `owned`.
        drop(unsafe { CString::from_raw(text) });
    }
}

/// Closes a host. NULL is ignored.
///
/// # Safety
///
/// `host` is NULL or is open, and no thread is using it or will.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_close(host: *mut CallwardHost) {
    if !host.is_null() {
        // SAFETY: it came from `Box::into_raw`, in `callward_open`.
        let host = unsafe { Box::from_raw(host) };
        drop(caught(|| {
            drop(host);
            Ok(())
        }));
    }
}

/// # Safety
///
/// `text` is NULL, or ends with a NUL and outlives the result.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if text.is_null() {
        b"{}"
    } else {
        unsafe { CStr::from_ptr(text) }.to_bytes()
    }
}

fn opened(host: Option<&CallwardHost>) -> Result<&Opened, Failure> {
    host.map(|host| &host.0).ok_or_else(|| Failure {
        kind: "request",
        message: "The host is NULL.".to_owned(),
    })
}

fn failed(failure: &Failure) -> Value {
    json!({"error": {"kind": failure.kind, "message": failure.message}})
}

/// JSON text holds no NUL.
fn owned(json: &impl ToString) -> *mut c_char {
    CString::new(json.to_string())
        .unwrap_or_default()
        .into_raw()
}
