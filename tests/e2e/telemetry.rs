//! Metrics have bounded labels, and nothing from an event.

use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::json;

use crate::support::*;

#[test]
fn decisions_policies_and_reloads_are_counted() {
    let scratch = policies(&[("a.cel", "event.data.arguments.x ? {} : {}")]);
    let recorder = PrometheusBuilder::new().build_recorder();
    let host = scratch.host();
    metrics::with_local_recorder(&recorder, || {
        drop(
            [
                json!({"x": true}),
                json!({"x": true}),
                json!({"from-the-agent": 1}),
            ]
            .map(|arguments| host.evaluate(&call("from-the-agent", arguments))),
        );
        drop(host.dry_run(&call("t", json!({}))));
        scratch.write("policies/a.cel", "(");
        host.reload();
    });
    let text = recorder.handle().render();
    let lines = [
        r#"callward_decisions_total{phase="tool_call",result="ALLOW",cause="default"} 2"#,
        r#"callward_policy_evaluations_total{policy="a",outcome="policy_error"} 1"#,
        r#"callward_decision_seconds_count{phase="tool_call"} 3"#,
        r#"callward_policy_fuel_count{policy="a"} 3"#,
        "callward_folder_stale 1",
    ];
    for line in lines {
        assert_has(&text, line);
    }
    assert!(!text.contains("from-the-agent"));
}
