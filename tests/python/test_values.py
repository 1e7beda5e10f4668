"""Values on their way to the policies and back."""

import datetime
from decimal import Decimal

import pytest
from callward import Event, Host
from conftest import MASKS, TOKEN

LONG = 10**20 + 1


@pytest.fixture
def host(folder):
    return Host(folder(a_toml=MASKS))


@pytest.mark.parametrize(
    "value", [b"\xfe\x01", bytearray(b"\x80"), [{"a": b"\xff"}], Decimal("0.10000000000000000001")]
)
def test_an_argument_that_shares_its_json_form_with_others_is_refused(host, turn, value):
    with turn, pytest.raises(TypeError, match="exact"):
        host.guarded(lambda value: pytest.fail("it ran"))(value)
    with pytest.raises(TypeError, match="exact"):
        host.evaluate(Event.tool_call(turn, "t", {"value": value}))


@pytest.mark.parametrize(
    "value", ["café".encode(), Decimal("19.99"), Decimal(LONG), LONG, [LONG, LONG + 1, 1e20], -LONG]
)
def test_the_tool_and_its_caller_get_an_exact_value_as_it_was(host, turn, value):
    with turn:
        assert host.guarded(lambda value: value)(value) is value


def test_a_long_integer_keeps_its_digits_beside_a_replacement(host, turn):
    given = {"ids": [LONG, LONG + 1], "key": TOKEN}
    masked = {"ids": [LONG, LONG + 1], "key": "[masked]"}
    call = Event.tool_call(turn, "t", given)
    got = []
    assert host.guard(call, lambda arguments: got.append(arguments) or given) == got[0] == masked
    assert host.evaluate(call).data["arguments"] == host.dry_run(call).decision.data["arguments"] == masked


def test_a_long_integer_that_a_policy_moved_never_reaches_the_tool_rounded(folder, turn):
    moves = """event.type != "tool_call" || has(event.data.arguments.b) ? {} :
        {"result": "ALLOW", "data": {"name": "t", "arguments": {"b": event.data.arguments.a}}}"""
    with pytest.raises(ValueError, match="exactly"):
        Host(folder(a_cel=moves)).guard(Event.tool_call(turn, "t", {"a": LONG}), lambda _: pytest.fail("it ran"))


@pytest.mark.parametrize("result", [[float("inf")], "caf\udce9", b"\xff", {datetime.date(2026, 1, 1): 3, (1, 2): None}])
def test_a_result_that_json_cannot_hold_is_judged_and_returned(host, turn, result):
    assert host.guard(Event.tool_call(turn, "t"), lambda _: result) is result


def test_a_key_that_reads_like_another_hides_nothing_in_a_result(host, turn):
    assert TOKEN not in str(host.guard(Event.tool_call(turn, "t"), lambda _: {1: TOKEN, "1": "plain"}))
