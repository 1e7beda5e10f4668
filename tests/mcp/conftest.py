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
    """The proxy's words, up to the server's own."""
    for name in ("policies", "files"):
        (tmp_path / name).mkdir()
    (tmp_path / "policies/a.cel").write_text(POLICY)
    (tmp_path / "policies/b.toml").write_text(MASKING)
    options = {"--policies": "policies", "--store": "store.db", "--workspace": "files"}
    return ["callward", "mcp", *(str(word) for name, path in options.items() for word in (name, tmp_path / path)), "--"]
