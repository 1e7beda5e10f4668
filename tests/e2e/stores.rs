//! Runs `store_suite` on the stores that need no server. `tests/postgres` runs it on PostgreSQL.

suite!(memory, {
    let store = callward::Store::memory();
    move || store.clone()
});

suite!(sqlite, {
    let scratch = crate::support::policies(&[]);
    move || scratch.store()
});
