//! The kinds of native code that the cache holds.
#![allow(unsafe_code)]

use std::fs::File;

use wasmtime::component::Component;
use wasmtime::{Engine, Module, Result};

/// Something that wasmtime has compiled.
pub(in crate::sandbox) trait Native: Sized {
    /// What the name of its file ends in.
    const EXTENSION: &str;

    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// # Safety
    ///
    /// The bytes must start with what [`to_bytes`](Self::to_bytes) gave.
    unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> Result<Self>;

    /// Maps the very file that is open. By now its path may name another.
    ///
    /// # Safety
    ///
    /// The same holds for the file, which must not change while it is mapped.
    unsafe fn from_file(engine: &Engine, file: File) -> Result<Self>;

    /// The same code on another engine, if that can run it.
    fn copied_to(&self, engine: &Engine) -> Option<Self> {
        let bytes = self.to_bytes().ok()?;
        // SAFETY: these bytes are what `to_bytes` has just given.
        unsafe { Self::from_bytes(engine, &bytes) }.ok()
    }
}

impl Native for Component {
    const EXTENSION: &str = "cwasm";

    fn to_bytes(&self) -> Result<Vec<u8>> {
        self.serialize()
    }

    unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the caller promises what this needs.
        unsafe { Self::deserialize(engine, bytes) }
    }

    #[cfg(unix)]
    unsafe fn from_file(engine: &Engine, file: File) -> Result<Self> {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        // SAFETY: the caller promises what this needs.
        unsafe { Self::deserialize_file(engine, format!("/dev/fd/{descriptor}")) }
    }

    #[cfg(not(unix))]
    unsafe fn from_file(_: &Engine, _: File) -> Result<Self> {
        wasmtime::bail!("an open file cannot be mapped here")
    }
}

/// An [image](crate::sandbox::image).
impl Native for Module {
    const EXTENSION: &str = "image";

    fn to_bytes(&self) -> Result<Vec<u8>> {
        self.serialize()
    }

    unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the caller promises what this needs.
        unsafe { Self::deserialize(engine, bytes) }
    }

    unsafe fn from_file(engine: &Engine, file: File) -> Result<Self> {
        // SAFETY: the caller promises what this needs.
        unsafe { Self::deserialize_open_file(engine, file) }
    }
}
