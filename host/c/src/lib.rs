//! The C ABI of callward. `include/callward.h` is generated from this file.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use callward::Event;
use callward_service::{Error, Service, catch_panic, json};
use serde_json::json;

/// A loaded policies folder and its store. Any number of threads can use one at once.
pub struct CallwardHost(Service);

/// Loads a policies folder, and returns a host to pass to `callward_close`.
///
/// `options` is `{"policies": FOLDER}`, with any of `store`, `cache`, `watch` and `runtime_asks`.
///
/// # Errors
///
/// Returns NULL on failure. Unless `error` is NULL, `*error` is then set to
/// `{"error": {"kind", "message"}}`, which you pass to `callward_free`. On success it is set to
/// NULL.
///
/// # Safety
///
/// `options` is NULL or ends with a NUL. `error` is NULL or can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_open(
    options: *const c_char,
    error: *mut *mut c_char,
) -> *mut CallwardHost {
    // SAFETY: the caller promises that `options` is NULL or ends with a NUL.
    let options = unsafe { text_or_empty_object(options) };
    let opened = catch_panic(|| Service::open(json::read_options(options)?));

    if !error.is_null() {
        let text = match &opened {
            Ok(_) => ptr::null_mut(),
            Err(failure) => into_c_string(error_reply(failure)),
        };
        // SAFETY: the caller promises that `error` can be written, since it is not NULL.
        unsafe { error.write(text) };
    }
    match opened {
        Ok(service) => Box::into_raw(Box::new(CallwardHost(service))),
        Err(_) => ptr::null_mut(),
    }
}

/// Judges the event in the `length` bytes at `event`. It never waits for a person.
///
/// Returns the decision as JSON, which you pass to `callward_free`. It never returns NULL: bad
/// input, a NULL host or any fault is a DENY. The text starts with `{"result":"`, so the verdict
/// can be read without a JSON parser.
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
    // SAFETY: the caller promises that `host` is NULL or is open.
    let host = unsafe { host.as_ref() };
    let event: &[u8] = if event.is_null() {
        &[]
    } else {
        // SAFETY: the caller promises that `length` bytes can be read at `event`.
        unsafe { slice::from_raw_parts(event.cast(), length) }
    };

    let decided = catch_panic(|| {
        let decision = service_of(host)?.evaluate(&Event::from_json(event));
        Ok(serde_json::to_string(&decision)?)
    });
    match decided {
        Ok(decision) => into_c_string(decision),
        Err(error) => into_c_string(denial(&error)),
    }
}

/// Runs any other operation, such as `answer`, `confirm` or `records`.
///
/// `request` is a JSON object, or NULL for `{}`. Returns `{"ok": VALUE}`, which you pass to
/// `callward_free`. It never returns NULL.
///
/// # Errors
///
/// Returns `{"error": {"kind", "message"}}` on failure, which you also pass to `callward_free`.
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
    // SAFETY: the caller promises that `host` is NULL or is open.
    let host = unsafe { host.as_ref() };
    // SAFETY: the caller promises that `operation` is NULL or ends with a NUL.
    let operation = unsafe { text_or_empty_object(operation) };
    // SAFETY: the caller promises that `request` is NULL or ends with a NUL.
    let request = unsafe { text_or_empty_object(request) };

    let replied = catch_panic(|| {
        let service = service_of(host)?;
        let request = json::read_request(&String::from_utf8_lossy(operation), request)?;
        let reply = service.call(request)?;
        Ok(json!({"ok": json::write_reply(&reply)}).to_string())
    });
    match replied {
        Ok(reply) => into_c_string(reply),
        Err(error) => into_c_string(error_reply(&error)),
    }
}

/// Frees text that another of these functions returned. NULL is ignored.
///
/// # Safety
///
/// `text` is NULL, or came from this library and has been neither changed nor freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn callward_free(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `CString::into_raw`, in `into_c_string`.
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
    if host.is_null() {
        return;
    }
    // SAFETY: it came from `Box::into_raw`, in `callward_open`.
    let host = unsafe { Box::from_raw(host) };
    // A panic in a destructor must not unwind into C, and this function has no way to report it.
    let _ = catch_panic(|| {
        drop(host);
        Ok(())
    });
}

/// Returns the bytes of a C string, or `{}` for NULL.
///
/// # Safety
///
/// `text` is NULL, or ends with a NUL and outlives the result.
unsafe fn text_or_empty_object<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return b"{}";
    }
    // SAFETY: `text` is not NULL, so the caller promises that it ends with a NUL.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

/// Hands JSON text over to C, which gives it back to `callward_free`.
#[expect(clippy::expect_used, reason = "JSON writes a NUL as an escape")]
fn into_c_string(json: String) -> *mut c_char {
    CString::new(json).expect("JSON holds no NUL").into_raw()
}

fn service_of(host: Option<&CallwardHost>) -> Result<&Service, Error> {
    match host {
        Some(CallwardHost(service)) => Ok(service),
        None => Err(Error::InvalidRequest("The host is NULL.".to_owned())),
    }
}

fn error_reply(error: &Error) -> String {
    json!({"error": json::write_error(error)}).to_string()
}

/// Returns the decision for an event that no host could judge.
///
/// `json!` would sort the keys, and callers rely on `result` coming first.
fn denial(error: &Error) -> String {
    let reason = json!(error.to_string());
    format!(r#"{{"result":"DENY","cause":"trap","reason":{reason}}}"#)
}
