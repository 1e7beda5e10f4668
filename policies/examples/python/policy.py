"""Keeps an agent's refunds within a budget, as the example in ../rust does."""

import re
from dataclasses import dataclass

from callward_policy import ConfigError, Event, Verdict, policy

# A word of 13 or more digits.
CARD = re.compile(r"(?<![^ ])[0-9]{13,}(?![^ ])")


@dataclass
class Config:
    ask_above: int
    budget: int

    def __post_init__(self) -> None:
        if self.ask_above > self.budget:
            raise ConfigError("`ask_above` is more than `budget`", at="/ask_above")


@policy("refund-guard", version="1.0.0", phases=["tool_call"], config=Config, rules=["budget", "large", "small"])
def evaluate(event: Event, config: Config) -> Verdict | None:
    if event.tool is None or event.tool.name != "refund":
        return None
    cents = event.arguments.get("cents")
    if type(cents) is not int or cents < 0:
        raise ValueError("`cents` must be a whole number, 0 or more")
    left = max(0, config.budget - event.state.get("refunded", 0))
    if cents > left:
        return Verdict.deny(f"Only {left} cents are left to refund.", rule="budget")

    if cents > config.ask_above:
        verdict = Verdict.ask(f"A refund of {cents} cents needs approval.", rule="large")
    else:
        verdict = Verdict.allow(rule="small")
    note = event.arguments.get("note")
    if isinstance(note, str):
        hidden = CARD.sub("[card]", note)
        verdict = verdict.replace({**event.data, "arguments": {**event.arguments, "note": hidden}})
    return verdict.increment("refunded", cents)
