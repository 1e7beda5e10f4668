//! A component that cannot start or compile is told why.

use crate::support::*;

const WASI: &str = r#"
    (import "wasi_snapshot_preview1" "clock_time_get"
        (func $clock (param i32 i64 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write"
        (func $write (param i32 i32 i32 i32) (result i32)))"#;

/// The adapter for WASI allocates two pages for itself.
const MAKE_ROOM: &str = "(drop (memory.grow (i32.const 8)))";

/// Writes the guest's first 17 bytes of data to standard error, and traps.
const PRINT_AND_TRAP: &str = "
    (i32.store (i32.const 2048) (i32.const 1024))
    (i32.store (i32.const 2052) (i32.const 17))
    (drop (call $write (i32.const 2) (i32.const 2048) (i32.const 1) (i32.const 2056)))
    unreachable";

fn folder_of(text: &str) -> Scratch {
    policies(&[]).with("a.wasm", wat::parse_str(text).unwrap())
}

#[test]
fn the_monotonic_clock_is_not_zero_at_load() {
    let guest = Guest {
        imports: WASI,
        start: MAKE_ROOM,
        configure: "(drop (call $clock (i32.const 1) (i64.const 0) (i32.const 2048)))
            (if (i64.eqz (i64.load (i32.const 2048))) (then unreachable))",
        ..Guest::default()
    };
    assert_eq!(folder_of(&guest.text()).host().policies().len(), 1);
}

#[test]
fn a_trap_at_load_shows_what_the_guest_printed() {
    let guest = |imports, configure| Guest {
        imports,
        start: MAKE_ROOM,
        configure,
        data: r"fatal: no\n  clock\n",
        ..Guest::default()
    };
    let problems = folder_of(&guest(WASI, PRINT_AND_TRAP).text()).problems();
    assert_has(&problems, "while checking its configuration");
    assert_has(&problems, "It printed: fatal: no | clock");

    let initializer = format!(r#"{WASI} (func (export "_initialize") {PRINT_AND_TRAP})"#);
    let scratch = folder_of(&guest(&initializer, "").text());
    assert_has(&scratch.problems(), "while starting");
    for words in ["check", "inspect policies/a.wasm"] {
        let ran = callward(&scratch, words, "");
        assert_has(&ran.stderr, "It printed: fatal: no | clock");
    }
}

#[test]
fn a_feature_that_is_off_is_named() {
    let cases = [
        ("(func (block (try_table (catch_all 0))))", "exceptions"),
        ("(func try catch_all end)", "exceptions"),
        ("(type (struct (field i32)))", "WasmGC"),
        ("(func (param externref))", "externref"),
        ("(func (drop (i32.atomic.load (i32.const 0))))", "threads"),
        ("(table i64 1 funcref)", "memory64"),
        (
            "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))",
            "relaxed SIMD",
        ),
    ];
    let mut files = vec![("(component (type (stream u8)))".to_owned(), "`stream`")];
    for (imports, feature) in cases {
        let guest = Guest {
            imports,
            ..Guest::default()
        };
        files.push((guest.text(), feature));
        let component = format!("(component (core module (memory 1) {imports}))");
        files.push((component, feature));
    }
    for (text, feature) in files {
        let problems = folder_of(&text).problems();
        assert_has(&problems, "feature that is off");
        assert_has(&problems, feature);
        assert!(!problems.contains("copy it again"), "{problems}");
    }
}

#[test]
fn a_file_that_is_cut_short_is_not_said_to_need_a_feature() {
    let mut bytes = wat::parse_str("(component (core module (func (param externref))))").unwrap();
    bytes.pop();
    let problems = policies(&[]).with("a.wasm", bytes).problems();
    assert_has(&problems, "copy it again");
}
