"""How to set up and run each client, and the names of its tools."""

import json
import subprocess

from isolation import ROOT
from model import SUB
from protocols import Call, ChatCompletions, GenerateContent, Messages, Responses

KEY = "dummy-key"
# The model's URL until a session starts one.
NOWHERE = "http://127.0.0.1:9"
# A name with an underscore cannot be told from its tools' names by splitting.
SERVER = "my_srv"
SERVER_COMMAND = ["node", f"{ROOT}/bin/server.mjs"]


class Client:
    def __init__(self, machine):
        self.machine = machine
        self.home = machine.home
        self.project = machine.project
        self.server_command = SERVER_COMMAND
        self.trusted_folder = machine.project
        self.point_at(NOWHERE)

    def install(self, options=""):
        printed = self.machine.callward(f"hook install {self.runtime} {options}")
        self.trust()
        return printed

    def headless(self, prompt, *options):
        return [*self.interactive(*options), "-p", prompt]

    def trust(self):
        pass

    def load_mcp_tools(self, session):
        pass

    def finish_sub_agent(self, session):
        session.model.sub.reply("Done.")


class ClaudeCode(Client):
    runtime = "claude-code"
    protocol = Messages
    ready_sign = "? for shortcuts"
    resume = ("--continue",)

    def point_at(self, url):
        quiet = ["TELEMETRY", "AUTOUPDATER", "ERROR_REPORTING"]
        self.machine.environment.update({f"DISABLE_{name}": "1" for name in quiet})
        self.machine.environment.update(
            ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1"
        )
        tools = ["Bash", "Read", "Write", "Edit", "Agent", "Monitor", "EnterWorktree", f"mcp__{SERVER}"]
        self.machine.merge(self.home / ".claude/settings.json", {"permissions": {"allow": tools}})
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
            "mcpServers": {SERVER: {"command": self.server_command[0], "args": self.server_command[1:]}},
        }
        self.machine.merge(self.home / ".claude.json", state)

    def interactive(self, *options):
        return ["claude", "--permission-mode", "manual", *options]

    def shell(self, command, description="A step"):
        return Call("Bash", {"command": command, "description": description})

    def read(self, path):
        return Call("Read", {"file_path": str(path)})

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def mcp(self, tool, file):
        return Call(f"mcp__{SERVER}__{tool}", {"file": str(file)})

    def load_mcp_tools(self, session):
        names = ",".join(f"mcp__{SERVER}__{tool}" for tool in ("show", "fail", "make"))
        session.call(Call("ToolSearch", {"query": f"select:{names}"}))

    def sub_agent(self):
        arguments = {"subagent_type": "general-purpose", "run_in_background": False}
        return Call("Agent", {"description": "Help", "prompt": SUB, **arguments})


class Codex(Client):
    """With a model that calls its tools directly."""

    runtime = "codex"
    protocol = Responses
    ready_sign = "? for shortcuts"
    resume = ("resume", "--last")
    model_setting = 'model = "gpt-5.5"'

    def __init__(self, machine):
        self.trust_settings = ""
        self.sandbox = ["--dangerously-bypass-approvals-and-sandbox"]
        super().__init__(machine)

    def point_at(self, url):
        self.url = url
        self.machine.environment["MOCK_KEY"] = KEY
        settings = f"""
            {self.model_setting}
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            [model_providers.mock]
            name = "mock"
            base_url = "{url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0
            [projects."{self.trusted_folder}"]
            trust_level = "trusted"
            [mcp_servers.{SERVER}]
            command = "{self.server_command[0]}"
            args = {json.dumps(self.server_command[1:])}
            env_vars = ["CALLWARD_CACHE_DIR"]
            required = true
            default_tools_approval_mode = "approve"
        """
        self.machine.write(self.home / ".codex/config.toml", settings + self.trust_settings)

    def hooks(self):
        """Codex's own list of the hooks that it has found."""
        server = self.machine.start(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests = {"initialize": {"clientInfo": {"name": "test", "version": "1"}}}
        requests["hooks/list"] = {"cwds": [str(self.project)]}
        for method, params in requests.items():
            print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
            reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == method)
        server.communicate(timeout=60)
        return reply["result"]["data"][0]["hooks"]

    def trust(self):
        """Does what a person does in /hooks."""
        entry = '[hooks.state."{key}"]\ntrusted_hash = "{currentHash}"\n'
        self.trust_settings = "".join(entry.format(**hook) for hook in self.hooks())
        self.point_at(self.url)

    def interactive(self, *options):
        return ["codex", "--no-daemon", *self.sandbox, *options]

    def headless(self, prompt, *options):
        return ["codex", "exec", *self.sandbox, *options, prompt]

    def tool(self, name, arguments, namespace=None):
        return Call(name, arguments, namespace)

    def shell(self, command, description=None, **more):
        return self.tool("exec_command", {"cmd": command, "login": False, **more})

    def read(self, path):
        return self.tool("view_image", {"path": str(path)})

    def write(self, path, text):
        return self.tool("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def mcp(self, tool, file):
        return self.tool(tool, {"file": str(file)}, f"mcp__{SERVER}")

    def sub_agent(self):
        return Call("spawn_agent", {"message": SUB}, "multi_agent_v1")


class CodexCodeMode(Codex):
    """With its default model, which calls its tools from JavaScript."""

    model_setting = ""

    def tool(self, name, arguments, namespace=None):
        name = f"{namespace}__{name}" if namespace else name
        return Call("exec", f"text(await tools.{name}({json.dumps(arguments)}))")

    def sub_agent(self):
        return Call("spawn_agent", {"task_name": "worker", "message": SUB, "fork_turns": "none"}, "collaboration")


class Gemini(Client):
    runtime = "gemini"
    protocol = GenerateContent
    ready_sign = "Type your message"
    resume = ("--resume", "latest")

    def __init__(self, machine):
        super().__init__(machine)
        self.machine.write(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def point_at(self, url):
        self.machine.environment.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=url, GEMINI_CLI_NO_RELAUNCH="true")
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"disableLoopDetection": True},
            "mcpServers": {SERVER: {"command": self.server_command[0], "args": self.server_command[1:]}},
        }
        self.machine.merge(self.home / ".gemini/settings.json", settings)

    def interactive(self, *options):
        return ["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", *options]

    def shell(self, command, description="A step", **more):
        return Call("run_shell_command", {"command": command, "description": description, **more})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def mcp(self, tool, file):
        return Call(f"mcp_{SERVER}_{tool}", {"file": str(file)})

    def sub_agent(self):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": SUB})

    def finish_sub_agent(self, session):
        session.model.sub.reply(Call("complete_task", {"result": {"response": "Done."}}))


class Copilot(Client):
    runtime = "copilot"
    protocol = ChatCompletions
    ready_sign = "? help"
    resume = ("--continue",)

    def point_at(self, url):
        self.machine.make_folder(ROOT / "copilot-cache")
        self.machine.environment.update(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_PROVIDER_BASE_URL=f"{url}/v1",
            COPILOT_MODEL="mock",
            # It unpacks itself here, which is slow.
            COPILOT_CACHE_HOME=str(ROOT / "copilot-cache"),
        )
        server = {"type": "local", "command": self.server_command[0], "args": self.server_command[1:], "tools": ["*"]}
        self.machine.write(self.home / ".copilot/mcp-config.json", {"mcpServers": {SERVER: server}})
        self.machine.write(self.home / ".copilot/config.json", {"trustedFolders": [str(self.trusted_folder)]})

    def interactive(self, *options):
        return ["copilot", "--allow-all-tools", "--allow-all-paths", *options]

    def shell(self, command, description="A step", **more):
        return Call("bash", {"command": command, "description": description, **more})

    def read(self, path):
        return Call("view", {"path": str(path)})

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def mcp(self, tool, file):
        return Call(f"{SERVER}-{tool}", {"file": str(file)})

    def sub_agent(self):
        return Call("task", {"name": "help", "description": "Help", "prompt": SUB, "agent_type": "general-purpose"})


class Opencode(Client):
    runtime = "opencode"
    protocol = ChatCompletions
    ready_sign = "Ask anything"
    resume = ("--continue",)

    def point_at(self, url):
        quiet = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        self.machine.environment.update({f"OPENCODE_DISABLE_{name}": "true" for name in quiet})
        self.machine.environment["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"mock": {}},
        }
        settings = {
            "model": "mock/mock",
            "provider": {"mock": provider},
            "permission": "allow",
            "snapshot": False,
            "mcp": {SERVER: {"type": "local", "command": self.server_command}},
        }
        self.machine.merge(self.home / ".config/opencode/opencode.json", settings)

    def interactive(self, *options):
        return ["opencode", *options]

    def headless(self, prompt, *options):
        return ["opencode", "run", *options, prompt]

    def shell(self, command, description="A step", **more):
        return Call("bash", {"command": command, "description": description, **more})

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def mcp(self, tool, file):
        return Call(f"{SERVER}_{tool}", {"file": str(file)})

    def sub_agent(self):
        return Call("task", {"description": "Help", "prompt": SUB, "subagent_type": "general"})
