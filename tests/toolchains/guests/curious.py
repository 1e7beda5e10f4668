import os
import socket
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from callward_policy import Verdict, policy

with open("wit/policy.wit") as file:
    FIRST_WORDS = file.read(7)


@policy("curious", phases=["tool_call", "tool_result"])
def evaluate(event):
    match event.tool.name:
        case "open":
            open(event.arguments["path"], event.arguments["mode"]).close()
        case "connect":
            socket.socket().connect(("127.0.0.1", event.arguments["port"]))
        case "environment":
            return Verdict.allow(os.environ.get("PRIVATE_VARIABLE", os.environ.get("PATH", "none")))
        case "sleep":
            time.sleep(60)
            return Verdict.allow("awake")
        case "clock":
            return Verdict.allow(f"{int(time.time())} {event.get('/time')}")
        case "print":
            print("\n".join(f"line {number}" for number in range(5000)))
        case "spin":
            while True:
                pass
        case "fail":
            raise KeyError("broken")
        case "rules":
            return Verdict.ask("Both.").name_rule("a + b").name_rule("c", "Why.")
        case "late":
            import fractions

            day = datetime.strptime("2026-03-01 +0000", "%Y-%m-%d %z").astimezone(ZoneInfo(event.arguments["zone"]))
            return Verdict.allow(f"{day:%d %H} {fractions.Fraction(2, 4)} {FIRST_WORDS} {event.time.tzinfo}")
        case "missing":
            __import__("wave")
        case "true":
            return True
        case "Bash":
            core = [event.turn.session, event.turn.agents[1], event.facts.commands[0].program]
            reason = " ".join([*core, event.state.get("key", "-"), event.labels.get("seen", "-")])
            return Verdict.allow(reason).set("key", "kept").label("seen", "yes")
    return Verdict.allow()
