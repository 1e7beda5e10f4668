from dataclasses import dataclass

from callward_policy import Event, Verdict, policy


@dataclass
class Config:
    """The [config] table of policies/@NAME@.toml."""

    ask_above: float


@policy("@NAME@", phases=["tool_call"], config=Config, rules=["no-amount", "large", "small"])
def evaluate(event: Event, config: Config) -> Verdict:
    amount = event.arguments.get("amount")
    if amount is None:
        return Verdict.deny("A payment needs an amount.", rule="no-amount")
    if amount > config.ask_above:
        return Verdict.ask(f"A payment of {amount} needs approval.", rule="large")
    return Verdict.allow(rule="small")
