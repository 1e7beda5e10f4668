"""Times the console's pages on a log of a million records.

    python3 host/benches/console.py CALLWARD [POSTGRES_URL]

The records are copies of what the starter folder decided about a few calls, each with an id, a time, a session and an
actor of its own. They take about 3 GB, in a temporary file or in the database, which must be empty.
"""

import csv
import http.client
import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

RECORDS = 1_000_000
RECORDS_PER_SESSION = 200
ACTORS = 50
SECONDS_COVERED = 28 * 24 * 3600
RUNS = 20
COMMANDS = ["ls -la", "cargo test", "git status", "cat README.md", "rg TODO src"] * 4 + ["git push", "cat ~/.ssh/id"]
COLUMNS = "id, time, session, server, tool, result, cause, json"
PAGES = [
    "/",
    "/activity",
    "/activity?result=DENY&actor=person-7",
    "/activity?rule=permissions:shell:+git+push&before=500000",
    "/activity?tool=never-called",
    "/session?name=session-3",
    f"/records/{12345:016x}",
    "/overview?period=30d",
]

Row = tuple[str, int, str, str, str, str, str, str]


def seed_records(callward: str) -> list[dict[str, Any]]:
    context = {"session": "seed", "interactive": True, "workspace": "/ws/shop", "home": "/home/ana"}
    calls = ({"name": "Bash", "arguments": {"command": command}} for command in COMMANDS)
    events = "\n".join(json.dumps({"type": "tool_call", "data": call, "context": context}) for call in calls)
    subprocess.run([callward, "eval"], input=events, text=True, check=True, capture_output=True)
    return [json.loads(line) for line in subprocess.check_output([callward, "log", "--json"]).splitlines()]


def rows(seeds: list[dict[str, Any]]) -> Iterator[Row]:
    start = time.time() - SECONDS_COVERED
    for number in range(RECORDS):
        seconds = start + SECONDS_COVERED * number / RECORDS
        session = number // RECORDS_PER_SESSION
        record = seeds[number % len(seeds)]
        record["id"] = f"{number:016x}"
        record["time"] = f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}Z"
        record["session"] = f"session-{session}"
        record["context"]["actor"] = {"run_as": f"person-{session % ACTORS}"}
        text = json.dumps(record, separators=(",", ":"))
        yield record["id"], int(seconds) * 1000, record["session"], "", "Bash", record["result"], record["cause"], text


def fill(store: str, records: Iterator[Row]) -> None:
    if "://" not in store:
        database = sqlite3.connect(store)
        database.executemany(f"INSERT INTO records ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", records)
        database.commit()
        database.close()
        return
    words = ["psql", store, "-qc", f"COPY callward_records ({COLUMNS}) FROM STDIN CSV", "-c", "ANALYZE"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, text=True) as psql:
        assert psql.stdin
        csv.writer(psql.stdin, quoting=csv.QUOTE_ALL).writerows(records)


class Browser:
    def __init__(self, link: str) -> None:
        host = urlsplit(link).netloc
        self.connection = http.client.HTTPConnection(host)
        headers = {"Origin": f"http://{host}", "Content-Type": "application/x-www-form-urlencoded"}
        self.connection.request("POST", "/sign-in", urlencode({"invitation": link}), headers)
        response = self.connection.getresponse()
        self.connection.close()
        self.cookie = response.headers["Set-Cookie"].split(";")[0]

    def get(self, path: str) -> str:
        self.connection.request("GET", path, headers={"Cookie": self.cookie})
        response = self.connection.getresponse()
        assert response.status == 200, path
        text = response.read().decode()
        self.connection.close()
        return text

    def milliseconds(self, path: str) -> float:
        start = time.perf_counter()
        self.get(path)
        return (time.perf_counter() - start) * 1000


def measure(callward: str) -> None:
    with subprocess.Popen([callward, "console", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE) as console:
        assert console.stdout
        try:
            browser = Browser(console.stdout.readline().decode().strip())
            start = time.perf_counter()
            print(f"{browser.milliseconds('/activity'):8.1f} ms  /activity, straight after the start")
            while "still being read" in browser.get("/activity"):
                time.sleep(0.5)
            print(f"{time.perf_counter() - start:8.1f} s   reading the log")
            for path in PAGES:
                times = [browser.milliseconds(path) for _ in range(RUNS)]
                print(f"{statistics.median(times):8.1f} ms  {path} (slowest {max(times):.1f})")
            print(*re.findall(r"VmHWM.*", Path(f"/proc/{console.pid}/status").read_text()))
        finally:
            console.terminate()


def main(callward: str, url: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = url or f"{folder}/store.db"
        os.environ.update(CALLWARD_STORE=store, CALLWARD_POLICIES=f"{folder}/policies")
        subprocess.run([callward, "init", f"{folder}/policies"], check=True, capture_output=True)
        fill(store, rows(seed_records(callward)))
        measure(callward)


if __name__ == "__main__":
    main(*sys.argv[1:])
