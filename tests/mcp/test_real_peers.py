"""The official clients and real servers, through the proxy."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KEY
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

HERE = Path(__file__).parent
# Ends the server at the first call that names the file `fatal`, before the server has read it.
DYING = ["sh", "-c", 'sed -u "/fatal/Q" | "$@"', "sh"]


def with_python(words, calls, versions=None):
    async def answer(_, params):
        if "wanted" in params.message:
            return ElicitResult(action="accept", content={"approve": True})
        return ElicitResult(action="decline")

    async def main():
        results = []
        server = StdioServerParameters(command=words[0], args=words[1:], env=dict(os.environ))
        async with Client(server, elicitation_callback=answer) as client:
            assert versions is None or client.protocol_version in versions
            for name, arguments in calls:
                try:
                    results.append((await client.call_tool(name, arguments)).model_dump(by_alias=True))
                except Exception as error:
                    results.append({"failed": str(error)})
        return results

    return asyncio.run(asyncio.wait_for(main(), 120))


def with_typescript(words, calls):
    modules = Path(shutil.which("mcp-server-filesystem")).parents[2]
    done = subprocess.run(
        ["node", HERE / "client.mjs", modules, json.dumps(calls), *words], stdout=subprocess.PIPE, timeout=120
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def text(result):
    return result["content"][0]["text"]


@pytest.mark.parametrize("drive", [with_python, with_typescript])
def test_the_filesystem_server(drive, proxy, tmp_path):
    files = tmp_path / "files"
    (files / "notes").write_text("plain")
    (files / "keys").write_text(f"id {KEY}")
    reads = [("read_text_file", {"path": str(files / name)}) for name in ("notes", "keys", "fatal")]
    writes = [("write_file", {"path": str(files / name), "content": "x"}) for name in ("a.lock", "wanted", "other")]
    words = [*proxy, *DYING, "mcp-server-filesystem", str(files)]
    plain, masked, denied, approved, declined, died = drive(words, [*reads[:2], *writes, reads[2]])

    assert text(plain) == "plain"
    assert text(masked) == masked["structuredContent"]["content"] == "id [masked]"
    assert not masked["isError"]
    assert denied["isError"] and "Leave that alone." in text(denied)
    assert not approved.get("isError") and declined["isError"]
    assert sorted(file.name for file in files.iterdir()) == ["keys", "notes", "wanted"]
    assert "has ended" in died["failed"]


def test_a_python_server_of_version_2026_07_28(proxy, tmp_path):
    def write(name, **more):
        return ("write", {"path": str(tmp_path / "files" / name), "text": KEY, **more})

    calls = [write("wanted"), write("other"), write("wanted-1", force="yes"), write("wanted-2", force="True")]
    approved, declined, coerced, forced = with_python(
        [*proxy, sys.executable, str(HERE / "server_2026_07_28.py")], calls, ["2026-07-28"]
    )
    assert text(approved) == approved["structuredContent"]["result"] == "wrote [masked]"
    assert "Rejected" in text(declined)
    assert "`arguments.force`" in text(coerced)
    assert "Leave that alone." in text(forced)
    assert {file.name: file.read_text() for file in (tmp_path / "files").iterdir()} == {"wanted": KEY}


def test_a_relative_path_is_not_trusted_to_start_where_the_proxy_does(proxy, tmp_path):
    notes = tmp_path / "notes"
    (notes / "private").mkdir(parents=True)
    (notes / "private/x").write_text("hush")
    rules = f"builtin = 'permissions'\nconfig = {{ default = 'abstain', read.deny = ['{notes}/private'] }}"
    (tmp_path / "policies/c.toml").write_text(rules)
    words = [*proxy[: proxy.index("--workspace")], "--unattended", "--", "mcp-server-filesystem", str(notes)]
    [result] = with_typescript(words, [("read_text_file", {"path": "private/x"})])
    assert result["isError"] and "give the full path" in text(result)


def test_a_result_that_is_too_large_to_read_gets_an_error_and_later_calls_work(proxy, tmp_path):
    files = tmp_path / "files"
    (files / "large").write_text("x" * (18 << 20))
    (files / "small").write_text("plain")
    calls = [("read_text_file", {"path": str(files / name)}) for name in ("large", "small")]
    large, small = with_typescript([*proxy, "mcp-server-filesystem", str(files)], calls)
    assert "longer than 32 MiB" in large["failed"] and text(small) == "plain"
