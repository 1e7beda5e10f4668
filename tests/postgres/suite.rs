//! The store suite on PostgreSQL. `CALLWARD_TEST_POSTGRES` is the URL of a database that it may add schemas to.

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

suite!(postgres, {
    let url = std::env::var("CALLWARD_TEST_POSTGRES").expect("CALLWARD_TEST_POSTGRES is not set");
    let schema = format!(
        "test_{}_{:?}",
        std::process::id(),
        std::thread::current().id()
    )
    .replace(['(', ')'], "")
    .to_lowercase();
    let made = std::process::Command::new("psql")
        .args([&url, "-qc", &format!("CREATE SCHEMA {schema}")])
        .status();
    assert!(made.unwrap().success());
    move || callward::Store::open(format!("{url}?options=-csearch_path%3D{schema}")).unwrap()
});
