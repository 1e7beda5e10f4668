//! An instance that starts from an image is just like one that was configured.

use callward::{Event, Host, Verdict};
use serde_json::json;

use crate::support::*;

const DENIAL: &str = "(i32.store (i32.const 132) (i32.const 3))";

/// Allows only if all of these conditions hold, and then does `spoil`.
fn requiring(conditions: &[&str], spoil: &str) -> String {
    let check = |condition: &&str| format!("(if (i32.eqz {condition}) (then {DENIAL}))");
    conditions.iter().map(check).collect::<String>() + spoil
}

/// Hosts that start their instances in each way: for many calls, and from a cache, twice.
fn hosts(guest: &Guest, event: &Event) -> [Host; 3] {
    let scratch = policies(&[]).with("a.wasm", guest.build());
    let for_event = || {
        let builder = Host::builder(scratch.policies()).cache_dir(scratch.path("cache"));
        builder.short_lived().only_for(event).load().unwrap()
    };
    [scratch.host(), for_event(), for_event()]
}

#[track_caller]
fn assert_always_allows(guest: &Guest) {
    let event = call("t", json!({}));
    for host in hosts(guest, &event) {
        for _ in 0..10 {
            let decision = host.evaluate(&event);
            assert_eq!(decision.result(), Verdict::Allow, "{decision:?}");
            assert_eq!(decision.policy(), Some("a"));
        }
    }
}

#[test]
fn what_starting_and_configuring_left_is_kept_and_what_a_call_left_is_not() {
    let conditions = [
        "(i32.eq (global.get $calls) (i32.const -7))",
        "(i32.eq (i32.load (i32.const 2048)) (i32.const 1))",
        "(i32.eq (memory.size) (i32.const 40))",
        "(i64.eq (i64.load (i32.const 0)) (i64.const 0x0102030405060708))",
        "(i32.eq (i32.load8_u (i32.const 0x27ffff)) (i32.const 9))",
        // The data that the module started with has been wiped.
        "(i32.eqz (i32.load (i32.const 1024)))",
    ];
    let spoil = "(global.set $calls (i32.const 0))
        (memory.fill (i32.const 0) (i32.const 5) (i32.const 8))
        (i32.store8 (i32.const 0x27ffff) (i32.const 0))
        (i32.store (i32.const 1024) (i32.const 1))
        (drop (memory.grow (i32.const 1)))";
    assert_always_allows(&Guest {
        start: "(i32.store (i32.const 2048) (i32.add (i32.load (i32.const 2048)) (i32.const 1)))",
        configure: "(global.set $calls (i32.sub (global.get $calls) (i32.const 7)))
            (drop (memory.grow (i32.const 39)))
            (i64.store (i32.const 0) (i64.const 0x0102030405060708))
            (i32.store8 (i32.const 0x27ffff) (i32.const 9))
            (i32.store (i32.const 1024) (i32.const 0))",
        evaluate: &requiring(&conditions, spoil),
        data: "wipe",
        ..Guest::default()
    });
}

#[test]
fn what_an_image_cannot_hold_is_kept_too() {
    assert_always_allows(&Guest {
        configure: "(drop (table.grow $table (ref.null func) (i32.const 4)))",
        evaluate: &requiring(&["(i32.eq (table.size $table) (i32.const 5))"], ""),
        ..Guest::default()
    });
    assert_always_allows(&Guest {
        imports: "(global $share (mut f64) (f64.const 0))",
        configure: "(global.set $share (f64.const 0.25))",
        evaluate: &requiring(&["(f64.eq (global.get $share) (f64.const 0.25))"], ""),
        ..Guest::default()
    });
}

#[test]
fn a_global_of_64_bits_keeps_them_all() {
    assert_always_allows(&Guest {
        imports: "(global $wide (mut i64) (i64.const 0))",
        configure: "(global.set $wide (i64.const -81985529216486896))",
        evaluate: &requiring(
            &["(i64.eq (global.get $wide) (i64.const -81985529216486896))"],
            "",
        ),
        ..Guest::default()
    });
}

#[test]
fn instances_never_share_the_random_bytes_that_they_were_configured_with() {
    // It denies if its one random bit is set.
    let guest = Guest {
        imports: r#"(import "wasi_snapshot_preview1" "random_get"
            (func $random (param i32 i32) (result i32)))"#,
        start: "(drop (memory.grow (i32.const 8)))",
        configure: "(global.set $heap (i32.const 0x30000))
            (drop (call $random (i32.const 2048) (i32.const 1)))",
        evaluate: &requiring(
            &["(i32.and (i32.load8_u (i32.const 2048)) (i32.const 1))"],
            "",
        ),
        ..Guest::default()
    };
    let event = call("t", json!({}));
    for host in hosts(&guest, &event) {
        let results: Vec<_> = (0..64).map(|_| host.evaluate(&event).result()).collect();
        assert!(results.contains(&Verdict::Allow) && results.contains(&Verdict::Deny));
    }
}

#[test]
fn a_component_cannot_ask_for_an_image_itself() {
    let component = r#"(component
        (import "callward-image" (core module))
        (instance $guard)
        (export "callward:policy/guard@1.1.0" (instance $guard)))"#;
    let scratch = policies(&[]).with("a.wasm", wat::parse_str(component).unwrap());
    // The second load finds it in the cache.
    for _ in 0..2 {
        assert_has(
            &scratch.problems(),
            "`callward-image`, which callward does not offer",
        );
    }
}
