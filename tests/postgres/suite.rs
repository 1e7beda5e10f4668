//! Runs `store_suite` on PostgreSQL.
//!
//! `CALLWARD_TEST_POSTGRES` is the URL of a database that it may add schemas to.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "tests"
)]

#[macro_use]
#[path = "../e2e/store_suite.rs"]
mod store_suite;
#[allow(dead_code, unused_imports, reason = "it also serves the other tests")]
#[path = "../e2e/support/mod.rs"]
mod support;

use std::process::{self, Command};
use std::sync::atomic::{AtomicU32, Ordering};

/// Creates a schema for one test, and returns a URL that puts the tables in it.
fn url_of_new_schema() -> String {
    static SCHEMAS: AtomicU32 = AtomicU32::new(0);
    let url = std::env::var("CALLWARD_TEST_POSTGRES").expect("CALLWARD_TEST_POSTGRES is not set");
    let number = SCHEMAS.fetch_add(1, Ordering::Relaxed);
    let schema = format!("test_{}_{number}", process::id());
    let create = format!("CREATE SCHEMA {schema}");
    let status = Command::new("psql").args([&url, "-qc", &create]).status();
    assert!(status.unwrap().success());
    format!("{url}?options=-csearch_path%3D{schema}")
}

suite!(postgres, {
    let url = crate::url_of_new_schema();
    move || callward::Store::open(&url).unwrap()
});
