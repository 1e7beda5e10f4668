"""Times the allowlist from Python. Takes a folder and a regex, reads events, and writes each engine's nanoseconds."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import callward
import celpy
from agent_control_spec import ActivatedPolicy, supported_manifest_versions
from agent_hooks import AgentContextBuilder
from cel_expr_python import cel

ROUNDS = 20
NANOSECONDS_PER_ROUND = 100_000_000

Event = dict[str, Any]
Engine = tuple[Callable[[Any], bool], list[Any]]
"""Says whether an input is allowed, and has one input for each event."""


def ours(folder: str, events: list[Event]) -> Engine:
    host = callward.Host(folder)
    if any(host.evaluate(event).cause not in ("policy", "default") for event in events):
        sys.exit("callward faults")
    return lambda event: host.evaluate(event).allowed, events


def cel_expr(expression: str, events: list[Event]) -> Engine:
    program = cel.NewEnv(variables={"event": cel.Type.DYN}).compile(expression)
    return lambda event: program.eval(data={"event": event}).value(), events


def cel_python(expression: str, events: list[Event]) -> Engine:
    environment = celpy.Environment()
    program = environment.program(environment.compile(expression))
    return lambda event: bool(program.evaluate({"event": celpy.json_to_cel(event)})), events


def control_spec(allowed: str, events: list[Event]) -> Engine:
    """It takes its own form of event, which is built beforehand."""
    manifest = {
        "agent_control_specification_version": supported_manifest_versions()[-1],
        "policies": {"tools": {"type": "rego", "query": "data.tools.verdict"}},
        "intervention_points": {"pre_tool_call": {"policy_target": "$.tool_call.args", "policy": {"id": "tools"}}},
    }
    rego = f"""package tools
        default verdict := {{"decision": "deny", "reason": "allowlist"}}
        verdict := {{"decision": "allow"}} if regex.match(`{allowed}`, input.snapshot.tool_call.name)"""
    policy = ActivatedPolicy.from_memory(json.dumps(manifest), {"tools": {"modules": {"tools.rego": rego}}})
    builder = AgentContextBuilder(agent_id="a", framework="bench", session_id="s")
    calls = [event["data"] for event in events]
    inputs = [builder.pre_tool_call(call_id="c", name=call["name"], args=call["arguments"]) for call in calls]
    return lambda context: policy.evaluate("pre_tool_call", context).decision == "allow", inputs


def main(folder: str, allowed: str) -> None:
    events = [json.loads(line) for line in sys.stdin]
    expression = f"event.data.name.matches('{allowed}')"
    engines = {
        "callward": ours(folder, events),
        "cel-expr-python": cel_expr(expression, events),
        "agent-control-spec": control_spec(allowed, events),
        "cel-python": cel_python(expression, events),
    }
    if len({tuple(map(judge, inputs)) for judge, inputs in engines.values()}) != 1:
        sys.exit("the engines reach different verdicts")
    times: dict[str, list[int]] = {name: [] for name in engines}
    for _ in range(ROUNDS):
        for name, (judge, inputs) in engines.items():
            own, end = times[name], time.perf_counter_ns() + NANOSECONDS_PER_ROUND
            while time.perf_counter_ns() < end:
                given = inputs[len(own) % len(inputs)]
                start = time.perf_counter_ns()
                judge(given)
                own.append(time.perf_counter_ns() - start)
    json.dump(list(times.items()), sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
