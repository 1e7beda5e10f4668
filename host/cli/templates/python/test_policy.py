from callward_policy import Event
from policy import Config, evaluate


def test_a_large_payment_asks():
    verdict = evaluate(Event.tool_call("pay", {"amount": 250}), Config(ask_above=100))
    assert verdict.outcome == "ask"
