//! Misbehaving components are denied with the right cause, and harm nothing else.

use callward::{Cause, Event, Verdict};
use serde_json::json;

use crate::support::*;

const SPIN: &str = "(loop (br 0))";
const ENDLESS_FUEL: &str = "fuel = 1_000_000_000_000_000\n";

/// Checks that a guest which runs `body` is denied with this cause, in each phase and isolation.
///
/// It runs `body` only on an interactive turn, so an unattended one shows that the next call works.
#[track_caller]
fn assert_fault(body: &str, settings: &str, cause: Cause) {
    let guest = Guest {
        evaluate: &format!("(if (local.get 7) (then {body}))"),
        data: r"\ff\fe{",
        ..Guest::default()
    };
    for isolation in ["fresh", "reuse"] {
        let settings = format!("isolation = '{isolation}'\nrewrite = true\n{settings}");
        let host = policies(&[("bad.toml", &settings), ("good.cel", ALLOW)])
            .with("bad.wasm", guest.build())
            .host_on(&WorkClock::default().store());
        for event in every_phase() {
            let decision = host.evaluate(&event);
            assert_eq!(outcome(&decision), (Verdict::Deny, cause), "{decision:?}");
            assert_eq!(decision.policy(), Some("bad"));
            assert!(decision.reason().unwrap().len() < 5000);
            let next = host.evaluate(&Event::request(&callward::Turn::unattended("s2"), "hello"));
            assert_eq!(outcome(&next), (Verdict::Allow, Cause::Policy), "{next:?}");
        }
    }
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    assert_fault(SPIN, "fuel = 1_000_000", Cause::OutOfFuel);
}

#[test]
fn an_endless_loop_with_endless_fuel_times_out() {
    assert_fault(
        SPIN,
        &format!("{ENDLESS_FUEL}timeout = '300ms'"),
        Cause::Timeout,
    );
}

#[test]
fn deep_recursion_traps() {
    assert_fault("(call $recurse)", "", Cause::Trap);
}

#[test]
fn a_trap_is_a_trap() {
    assert_fault("unreachable", "", Cause::Trap);
    assert_fault("(drop (i32.load (i32.const -4)))", "", Cause::Trap);
}

#[test]
fn growing_memory_past_the_cap_cannot_be_shrugged_off() {
    assert_fault(
        "(drop (memory.grow (i32.const 64)))",
        "memory = '2MiB'",
        Cause::OutOfMemory,
    );
    assert_fault(
        "(drop (memory.grow (i32.const 70000)))",
        "",
        Cause::OutOfMemory,
    );
}

#[test]
fn small_growths_add_up() {
    assert_fault(
        &"(drop (memory.grow (i32.const 8)))".repeat(8),
        "memory = '2MiB'",
        Cause::OutOfMemory,
    );
}

#[test]
fn too_many_updates_or_too_long_a_name_is_a_policy_error() {
    let updates = "lists.range(257).map(n, {'key': 'n', 'action': 'increment', 'value': 1})";
    for part in [
        format!("'state_updates': {updates}"),
        "'rule': event.data".to_owned(),
    ] {
        let host = host(&[("a.cel", &format!("{{'result': 'ALLOW', {part}}}"))]);
        assert_eq!(
            judge(&host, &Event::request(&turn(), &"x".repeat(257))),
            (Verdict::Deny, Cause::PolicyError)
        );
    }
}

const IMPORTS: &str = r#"
    (import "callward:policy/host@1.0.0" "read" (func $read (param i32 i32 i32)))
    (import "callward:policy/host@1.0.0" "kind" (func $kind (param i32 i32 i32)))
    (import "callward:policy/host@1.0.0" "log" (func $log (param i32 i32)))"#;

fn importing(settings: &str, evaluate: &str, data: &str) -> callward::Host {
    let guest = Guest {
        imports: IMPORTS,
        evaluate,
        data,
        ..Guest::default()
    };
    let scratch = policies(&[("a.toml", settings)]);
    scratch.with("a.wasm", guest.build()).host()
}

#[test]
fn reading_costs_fuel_and_time() {
    let read = "(call $read (i32.const 1024) (i32.const 5) (i32.const 512))";
    let host = importing("fuel = 10_000\nfuel_per_byte = 0", &read.repeat(2), "/data");
    let causes = [100, 6000].map(|bytes| {
        host.evaluate(&Event::request(&turn(), &"x".repeat(bytes)))
            .cause()
    });
    assert_eq!(causes, [Cause::Policy, Cause::OutOfFuel]);

    // Each of these has the host copy the whole event, for almost no fuel.
    let host = importing(
        "timeout = '1ms'",
        &"(call $kind (i32.const 0) (i32.const 0) (i32.const 512))".repeat(200),
        "",
    );
    assert_eq!(
        judge(&host, &call("t", json!({"a": vec!["x"; 100_000]}))),
        (Verdict::Deny, Cause::Timeout)
    );
}

#[test]
fn the_time_spent_on_one_calls_facts_is_not_lent_to_the_next() {
    let reads_or_counts = "(if (local.get 7)
        (then (call $kind (i32.const 1024) (i32.const 6) (i32.const 512)))
        (else (global.set $calls (i32.const 10000000))
            (loop (global.set $calls (i32.sub (global.get $calls) (i32.const 1)))
                (br_if 0 (global.get $calls)))))";
    let host = importing(
        &format!("{ENDLESS_FUEL}timeout = '1ms'\nisolation = 'reuse'"),
        reads_or_counts,
        "/facts",
    );
    for _ in 0..3 {
        drop(host.evaluate(&call(
            "Bash",
            json!({"command": "cat a b | sort; ".repeat(900)}),
        )));
        let counted = judge(
            &host,
            &Event::request(&callward::Turn::unattended("s2"), "hello"),
        );
        assert_eq!(counted, (Verdict::Deny, Cause::Timeout));
    }
}

#[test]
fn a_guest_cannot_hoard_handles() {
    let mut wit = wit_parser::Resolve::new();
    let ours = std::fs::read_to_string(repository("wit/policy.wit")).unwrap();
    wit.push_str("policy.wit", &ours.replace("policy@1.1.0", "policy@1.0.0"))
        .unwrap();
    let hoarder = "package test:hoarder;
        interface things { resource thing; }
        world hoarder { include callward:policy/policy@1.0.0; export things; }";
    let package = wit.push_str("hoarder.wit", hoarder).unwrap();
    let world = wit.select_world(&[package], None).unwrap();
    let imports = r#"(import "[export]test:hoarder/things" "[resource-new]thing"
        (func $new (param i32) (result i32)))"#;
    let results = [4000, 5000].map(|count| {
        let evaluate =
            &format!("(loop (br_if 0 (i32.lt_u (call $new (i32.const 0)) (i32.const {count}))))");
        let mut module = Guest {
            imports,
            evaluate,
            ..Guest::default()
        }
        .build();
        wit_component::embed_component_metadata(
            &mut module,
            &wit,
            world,
            wit_component::StringEncoding::UTF8,
        )
        .unwrap();
        judge(
            &policies(&[]).with("a.wasm", module).host(),
            &call("t", json!({})),
        )
    });
    assert_eq!(
        results,
        [
            (Verdict::Allow, Cause::Policy),
            (Verdict::Deny, Cause::PolicyError)
        ]
    );
}

#[test]
fn what_a_policy_logs_is_kept_with_its_secrets_masked() {
    let host = importing("", "(call $log (i32.const 1024) (i32.const 40))", TOKEN);
    assert_eq!(
        host.evaluate(&call("t", json!({}))).steps()[0].output(),
        "[masked]\n"
    );
}

/// A policy that calls WASI preview 1, which the host adapts to its own WASI 0.2.
fn using_wasi(body: &str) -> callward::Host {
    let imports = r#"
        (import "wasi_snapshot_preview1" "clock_res_get"
            (func $resolution (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get"
            (func $time (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_prestat_get"
            (func $preopened (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write"
            (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "poll_oneoff"
            (func $poll (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (import "wasi_snapshot_preview1" "random_get"
            (func $random (param i32 i32) (result i32)))"#;
    // The adapter allocates two pages for itself, so it is given room past the guest's own data.
    let guest = Guest {
        imports,
        start: "(drop (memory.grow (i32.const 8)))",
        evaluate: &format!("(global.set $heap (i32.const 0x30000)) {body}"),
        data: "hello",
        ..Guest::default()
    };
    policies(&[]).with("a.wasm", guest.build()).host()
}

#[test]
fn wasi_gives_clocks_randomness_and_a_log_but_no_folders() {
    // Each call returns an error number, and the guest traps unless it is the expected one.
    let host = using_wasi(
        "(if (call $time (i32.const 0) (i64.const 0) (i32.const 512)) (then unreachable))
        (if (call $resolution (i32.const 1) (i32.const 512)) (then unreachable))
        (if (call $random (i32.const 512) (i32.const 8)) (then unreachable))
        (if (i32.eqz (call $preopened (i32.const 3) (i32.const 512))) (then unreachable))
        (i32.store (i32.const 512) (i32.const 1024))
        (i32.store (i32.const 516) (i32.const 5))
        (if (call $write (i32.const 1) (i32.const 512) (i32.const 1) (i32.const 520))
            (then unreachable))",
    );
    let decision = host.evaluate(&call("t", json!({})));
    assert_eq!(outcome(&decision), (Verdict::Allow, Cause::Policy));
    assert_eq!(decision.steps()[0].output(), "hello");
}

#[test]
fn a_sleep_returns_at_once_and_moves_the_monotonic_clock() {
    // The subscription at 2048 waits on clock 1, the monotonic one, for an hour.
    let host = using_wasi(
        "(drop (call $time (i32.const 1) (i64.const 0) (i32.const 512)))
        (i32.store (i32.const 2064) (i32.const 1))
        (i64.store (i32.const 2072) (i64.const 3_600_000_000_000))
        (drop (call $poll (i32.const 2048) (i32.const 2112) (i32.const 1) (i32.const 2160)))
        (drop (call $time (i32.const 1) (i64.const 0) (i32.const 520)))
        (if (i64.ne (i64.sub (i64.load (i32.const 520)) (i64.load (i32.const 512)))
                (i64.const 3_600_000_000_000))
            (then unreachable))",
    );
    let decided = judge(&host, &call("t", json!({})));
    assert_eq!(decided, (Verdict::Allow, Cause::Policy));
}

#[test]
fn exiting_is_a_trap_even_with_success() {
    let decision = using_wasi("(call $exit (i32.const 0))").evaluate(&call("t", json!({})));
    assert_eq!(outcome(&decision), (Verdict::Deny, Cause::Trap));
    assert_has(decision.reason().unwrap(), "wasi:cli/exit#exit");
}

#[test]
fn a_guest_is_told_whether_its_turn_is_in_the_background() {
    let denies_there =
        Guest::evaluating("(if (local.get 8) (then (i32.store8 (i32.const 132) (i32.const 3))))");
    let host = policies(&[]).with("a.wasm", denies_there).host();
    let results = [turn(), turn().background()]
        .map(|turn| host.evaluate(&Event::request(&turn, "hello")).result());
    assert_eq!(results, [Verdict::Allow, Verdict::Deny]);
}

#[test]
fn tables_count_as_memory() {
    assert_fault(
        "(drop (table.grow $table (ref.null func) (i32.const 1000000)))",
        "memory = '2MiB'",
        Cause::OutOfMemory,
    );
}

#[test]
fn a_huge_return_value_is_a_policy_error() {
    let grow = "(drop (memory.grow (i32.const 600)))";
    let reason =
        format!("{grow} (call $set (i32.const 136) (i32.const 65536) (i32.const 30000000))");
    assert_fault(&reason, "", Cause::PolicyError);
    assert_fault(
        &format!("{grow} (i64.store (i32.const 172) (i64.const 0x100000_00010000))"),
        "",
        Cause::PolicyError,
    );
}

#[test]
fn a_malformed_return_value_is_a_policy_error() {
    let bodies = [
        "(i32.store8 (i32.const 132) (i32.const 9))",
        "(call $set (i32.const 136) (i32.const 1024) (i32.const 2))",
        "(call $set (i32.const 136) (i32.const 65000) (i32.const 9000))",
        "(call $set (i32.const 160) (i32.const 1026) (i32.const 1))",
        "(return (i32.const 65532))",
    ];
    for body in bodies {
        assert_fault(body, "", Cause::PolicyError);
    }
}

#[test]
fn a_long_reason_is_cut() {
    let body = "(memory.fill (i32.const 8192) (i32.const 120) (i32.const 50000))
        (call $set (i32.const 136) (i32.const 8192) (i32.const 50000))";
    let decision = policies(&[])
        .with("a.wasm", Guest::evaluating(body))
        .host()
        .evaluate(&call("t", json!({})));
    assert_eq!(decision.reason(), Some(&*("x".repeat(4096) + "…")));
}

#[test]
fn a_loop_at_start_or_in_configuration_stops_the_folder_from_loading() {
    let problems = |guest: Guest| policies(&[]).with("a.wasm", guest.build()).problems();
    let spins_at_start = Guest {
        start: SPIN,
        ..Guest::default()
    };
    assert_has(
        &problems(spins_at_start),
        "a.wasm: out_of_fuel while starting",
    );
    let spins_in_configure = Guest {
        configure: SPIN,
        ..Guest::default()
    };
    assert_has(
        &problems(spins_in_configure),
        "a.wasm: out_of_fuel while checking its configuration",
    );
}

#[test]
fn an_import_that_is_not_offered_is_named() {
    let module = Guest {
        imports: r#"(import "env" "system" (func))"#,
        ..Guest::default()
    }
    .build();
    assert_has(&policies(&[]).with("a.wasm", module).problems(), "env");
    let component = r#"(component
        (import "acme:shell/run@1.0.0" (instance (export "run" (func))))
        (instance $guard) (export "callward:policy/guard@1.0.0" (instance $guard)))"#;
    let problems = policies(&[])
        .with("a.wasm", wat::parse_str(component).unwrap())
        .problems();
    assert_has(
        &problems,
        "it imports `acme:shell/run@1.0.0`, which callward does not offer",
    );
}

#[test]
fn wasm_that_is_no_policy_is_told_what_it_is() {
    let exporting = |name| {
        wat::parse_str(format!(
            r#"(component (instance $i) (export "{name}" (instance $i)))"#
        ))
    };
    let cases = [
        (
            exporting("wasi:cli/run@0.2.0").unwrap(),
            "a component of another world: it exports wasi:cli/run",
        ),
        (
            exporting("callward:policy/guard@2.0.0").unwrap(),
            "built for callward:policy@2.0.0",
        ),
        (
            exporting("callward:policy/guard@1.0.0").unwrap(),
            "does not fit the world",
        ),
        (
            wat::parse_str(r#"(module (func (export "_start")))"#).unwrap(),
            "a WASI command",
        ),
        (
            wat::parse_str(r#"(module (func (export "opa_eval")))"#).unwrap(),
            "compiled by OPA",
        ),
        (b"(module)".to_vec(), "WebAssembly text"),
        (Vec::new(), "it is empty"),
        (Guest::evaluating("")[..200].to_vec(), "it is damaged"),
    ];
    for (bytes, message) in cases {
        assert_has(&policies(&[]).with("a.wasm", bytes).problems(), message);
    }
}

#[test]
fn a_fresh_policy_carries_nothing_from_one_call_to_the_next() {
    let denies_once_it_remembers = "
        (if (i32.or (global.get $calls) (i32.load (i32.const 2048)))
            (then (i32.store8 (i32.const 132) (i32.const 3))))
        (global.set $calls (i32.const 1))
        (i32.store (i32.const 2048) (i32.const 1))";
    for (settings, second) in [("", Verdict::Allow), ("isolation = 'reuse'", Verdict::Deny)] {
        let host = policies(&[("a.toml", settings)])
            .with("a.wasm", Guest::evaluating(denies_once_it_remembers))
            .host();
        let results = [(); 2].map(|()| host.evaluate(&call("t", json!({}))).result());
        assert_eq!(results, [Verdict::Allow, second]);
    }
}

#[test]
fn the_whole_decision_has_a_deadline_that_fail_open_does_not_wave_through() {
    let settings = format!("{ENDLESS_FUEL}timeout = '1h'\nfail_open = ['response']");
    let scratch = policies(&[
        ("callward.toml", "timeout = '100ms'"),
        ("a.toml", &settings),
    ]);
    let host = scratch.with("a.wasm", Guest::evaluating(SPIN)).host();
    assert_eq!(
        judge(&host, &Event::response(&turn(), "bye")),
        (Verdict::Deny, Cause::Timeout)
    );
}

#[test]
fn a_monitors_timeout_does_not_lengthen_the_whole_decisions() {
    // Together these run for 6 s, and the decision has 5.4 s.
    let settings = format!("{ENDLESS_FUEL}timeout = '200ms'\nfail_open = ['response']");
    let monitor = policies(&[
        ("z.cel", ALLOW),
        ("z.toml", "mode = 'monitor'\ntimeout = '1h'"),
    ]);
    let scratch = (0..30).fold(monitor, |scratch, n| {
        scratch
            .with(&format!("{n}.toml"), &settings)
            .with(&format!("{n}.wasm"), Guest::evaluating(SPIN))
    });
    let host = scratch.host_on(&WorkClock::default().store());
    assert_eq!(
        judge(&host, &Event::response(&turn(), "bye")),
        (Verdict::Deny, Cause::Timeout)
    );
}

#[test]
fn fail_open_abstains_in_its_phases_only_and_is_recorded() {
    let host = policies(&[("a.toml", "fail_open = ['response']")])
        .with("a.wasm", Guest::evaluating("unreachable"))
        .host();
    assert_eq!(
        judge(&host, &Event::response(&turn(), "bye")),
        (Verdict::Allow, Cause::Default)
    );
    assert_eq!(
        records(host.store(), "decision")[0].json()["policies"][0]["fault"],
        "trap"
    );
    assert_eq!(
        judge(&host, &call("t", json!({}))),
        (Verdict::Deny, Cause::Trap)
    );
}

#[test]
fn a_wasm_policy_needs_permission_to_rewrite_or_label() {
    let rewrites = "(call $set (i32.const 160) (i32.const 1024) (i32.const 3))";
    let labels = "(i64.store (i32.const 512) (i64.const 0x1_00000401))
        (i64.store (i32.const 180) (i64.const 0x1_00000200))";
    for (evaluate, permission) in [(rewrites, "rewrite = true"), (labels, "labels = ['x']")] {
        let guest = Guest {
            evaluate,
            data: r"\22x\22",
            ..Guest::default()
        }
        .build();
        let decide = |settings| {
            let scratch = policies(&[("a.toml", settings)]).with("a.wasm", &guest);
            judge(&scratch.host(), &Event::request(&turn(), "hello"))
        };
        assert_eq!(decide(""), (Verdict::Deny, Cause::PolicyError));
        assert_eq!(decide(permission), (Verdict::Allow, Cause::Policy));
    }
}

#[test]
fn a_guest_cannot_overflow_a_small_thread_stack() {
    let host = policies(&[("b.cel", ALLOW)])
        .with("a.wasm", Guest::evaluating("(call $recurse)"))
        .host();
    let small = std::thread::Builder::new().stack_size(128 << 10);
    let decided = small
        .spawn(move || judge(&host, &call("t", json!({}))))
        .unwrap()
        .join()
        .unwrap();
    assert_eq!(decided, (Verdict::Deny, Cause::Trap));
}

#[test]
fn more_callers_than_the_pool_has_room_for_all_get_their_verdicts() {
    // The loop keeps many instances alive at once, and each checks that its memory is its own.
    let busy = "(if (i32.load (i32.const 2048)) (then unreachable))
        (i32.store (i32.const 2048) (i32.const 1))
        (loop (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
            (br_if 0 (i32.lt_u (global.get $calls) (i32.const 5000000))))";
    let host = policies(&[("a.toml", "timeout = '5m'")])
        .with("a.wasm", Guest::evaluating(busy))
        .host();
    let together = std::sync::Barrier::new(200);
    let calling = || {
        together.wait();
        judge(&host, &call("t", json!({})))
    };
    let decided = std::thread::scope(|scope| {
        [(); 200]
            .map(|()| scope.spawn(calling))
            .map(|one| one.join().unwrap())
    });
    assert_eq!(decided, [(Verdict::Allow, Cause::Policy); 200]);
}

/// The fixture is never built again: every later host must run it.
#[test]
fn a_component_of_version_1_of_the_wit_passes_its_scenarios() {
    let mut test = command(&policies(&[]), "test --policies");
    let ran = Ran::of(
        test.current_dir("/")
            .arg(repository("tests/fixtures/wit-v1")),
        b"",
    )
    .ok();
    assert_has(&ran.stdout, "\n4 passed, 0 failed");
}

#[test]
fn a_rust_policy_copied_into_the_folder_is_enforced() {
    let component = std::fs::read(repository("tests/fixtures/refund-guard.wasm")).unwrap();
    let scratch = policies(&[(
        "refunds.toml",
        "rewrite = true\n[config]\nask_above = 5000\nbudget = 8000",
    )]);
    let host = scratch.with("refunds.wasm", component).host();
    let refund = |cents| host.evaluate(&call("refund", json!({"cents": cents})));
    assert_eq!(
        [6000, 4000, 4001].map(|cents| refund(cents).result()),
        [Verdict::Ask, Verdict::Allow, Verdict::Deny]
    );
    assert_has(
        refund(-1).reason().unwrap(),
        "`cents` must be a whole number",
    );
}
