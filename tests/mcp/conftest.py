import pytest

POLICY = """
event.type == "tool_call"
  ? (event.data.arguments.?path.orValue("").endsWith(".lock") || event.data.arguments.?force.orValue(false)
       ? {"result": "DENY", "reason": "Leave that alone."} :
     event.tool.name.startsWith("write") ? {"result": "ASK", "reason": "Writing needs approval."} : {})
  : {}"""
MASKING = "builtin = 'secrets'\non = ['tool_result']\nconfig.action = 'mask'"
KEY = "AKIAIOSFODNN7EXAMPLE"


@pytest.fixture
def proxy(tmp_path):
    """The proxy's command line, up to the server's own command."""
    for name in ("policies", "files"):
        (tmp_path / name).mkdir()
    (tmp_path / "policies/a.cel").write_text(POLICY)
    (tmp_path / "policies/b.toml").write_text(MASKING)
    words = ["callward", "mcp"]
    words += ["--policies", str(tmp_path / "policies")]
    words += ["--store", str(tmp_path / "store.db")]
    words += ["--workspace", str(tmp_path / "files")]
    return [*words, "--"]
