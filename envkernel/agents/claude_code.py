"""`claude-code`: the user's own Claude Code, inside the sandbox and behind the gateway."""

import json
import re
import uuid
from typing import Literal

from envkernel.agents import edits
from envkernel.agents.cli_conversation import CliConversation
from envkernel.agents.model_agent import OBEYED, Settings, read_options
from envkernel.agents.programs import Cli
from envkernel.models.access import Access
from envkernel.models.providers import ANTHROPIC, LONG_CONTEXT
from envkernel.sandbox.base import Sandbox
from envkernel.sandbox.runtime import HOME
from envkernel.session.agent import AgentOptions, Capabilities
from envkernel.session.view import SessionView
from judge.errors import BadInput
from judge.json_types import JsonObject
from judge.ledger.events import VersionFound
from judge.tasks.container import McpServer

CLI = Cli(
    command="claude",
    package="@anthropic-ai/claude-code",
    build="@anthropic-ai/claude-code-linux-{machine}{musl}@{version}",
    program="claude",
    folder="/opt/agent/claude",
)
_FLAGS = (
    *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    "--replay-user-messages",  # It then tells when it has read one.
    "--dangerously-skip-permissions",  # The sandbox takes the place of its questions.
)
_MODEL_VARIABLES = (
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS", "FABLE")),
    "CLAUDE_CODE_SUBAGENT_MODEL",
)
_TOOLS = {"shell": "Bash", "editor": "Bash,Read,Write,Edit"}
_USEFUL_TOOLS = "Bash,Read,Write,Edit,NotebookEdit,Glob,Grep,Agent,TaskOutput,TaskStop"
"""Its others schedule work, manage work trees or reach a person, and fill each request."""
_WEB_TOOLS = ",WebSearch,WebFetch"
_A_DAY_MS = str(24 * 3600 * 1000)


class _Settings(Settings):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    """Claude Code would replace any other word with its default, and say nothing."""
    cache: Literal["5m", "1h"] = "5m"


class ClaudeCode:
    capabilities = Capabilities(
        programs=(CLI,),
        obeys=(*OBEYED, "tools"),
        uses=("skills", "stdio MCP", "http MCP", "sse MCP"),
    )

    def __init__(self, argument: str, options: AgentOptions) -> None:
        self._access, self._settings = read_options(
            "claude-code", argument, options, _Settings, "anthropic"
        )
        if self._access.model.api is not ANTHROPIC:
            raise BadInput("Claude Code speaks only Anthropic's API. Use --model anthropic/NAME.")
        CLI.launcher()
        self._tools = options.run["tools"]

    async def work(self, session: SessionView) -> None:
        conversation = _Conversation(session, self._access, self._settings, self._tools)
        await conversation.hold(self._settings)


class _Conversation(CliConversation):
    def __init__(
        self, session: SessionView, access: Access, settings: _Settings, tools: str | None
    ) -> None:
        super().__init__(session)
        self._access = access
        self._settings = settings
        self._tools = tools
        self._version = ""

    def command(self, sandbox: Sandbox) -> tuple[list[str], dict[str, str]]:
        model = self._access.model.name
        if self._access.model.has_long_context:
            model += LONG_CONTEXT
        argv = [CLI.path, *_FLAGS, "--model", model]
        if self._settings.effort:
            argv += ["--effort", self._settings.effort]
        tools = _TOOLS.get(self._tools or "", _USEFUL_TOOLS)
        if self._access.allow_web and not self._tools:
            tools += _WEB_TOOLS
        if self.given.skills:
            tools += ",Skill"
        else:
            argv.append("--disable-slash-commands")  # Its own skills need a network or a person.
        if self.given.mcp_servers:
            servers = {each.name: _mcp_entry(each) for each in self.given.mcp_servers}
            argv.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
        argv.append(f"--tools={tools}")
        if self.id:
            argv.append(f"--resume={self.id}")
        return argv, {
            **({} if sandbox.home == HOME else {"CLAUDE_CONFIG_DIR": sandbox.home}),
            **dict.fromkeys(_MODEL_VARIABLES, model),  # The gateway allows no other.
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "IS_SANDBOX": "1",  # Otherwise it refuses to work as root, as in root's container.
            "API_TIMEOUT_MS": _A_DAY_MS,  # The gateway holds a request through an outage.
            # It also decides when a stream has stalled. A second try would be paid twice.
            "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": _A_DAY_MS,
            "CLAUDE_STREAM_IDLE_TIMEOUT_MS": _A_DAY_MS,
            "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": _A_DAY_MS,
            "API_FORCE_IDLE_TIMEOUT": "0",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
            **({"ENABLE_PROMPT_CACHING_1H": "1"} if self._settings.cache == "1h" else {}),
            "BASH_MAX_TIMEOUT_MS": _A_DAY_MS,
        }

    async def greet(self) -> None:
        """It takes messages from the start."""

    def pass_on(self, name: str, text: str) -> None:
        self.send({"type": "user", "uuid": name, "message": {"role": "user", "content": text}})

    def take(self, event: JsonObject) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.began()
                if (version := str(event["claude_code_version"])[:40]) != self._version:
                    self._version = version
                    self.session.transcript.record(
                        VersionFound(name="claude-code", version=version)
                    )
            case {"type": "system", "subtype": "compact_boundary"}:
                self.session.transcript.notice("The context was compacted.")
            case {"type": "user", "isReplay": True}:
                self.heard(event["uuid"], str(uuid.UUID(event["session_id"])))
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._result(block, event.get("tool_use_result"))
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass  # Its own words about an error, which the result repeats.
            case {"type": "assistant", "message": {"content": blocks}}:
                for block in blocks:
                    self._block(block)
            case {"type": "result"}:  # A failure has the subtype "success" too.
                words = str(event.get("result") or event.get("errors") or event["subtype"])
                if "No conversation found" in words and event["is_error"]:
                    self.remember(None)
                self.ended(f"Claude Code says: {words[:1000]}" if event["is_error"] else "")

    def _block(self, block: JsonObject) -> None:
        transcript = self.session.transcript
        match block:
            case {"type": "thinking", "thinking": str(text)}:
                transcript.thought("reasoning", text)
            case {"type": "text", "text": str(text)}:
                transcript.thought("text", text)
            case {"type": "tool_use", "name": "Bash", "input": {"command": str(command), **rest}}:
                code = f"(\n{command}\n) &" if rest.get("run_in_background") else command
                self.actions[block["id"]] = transcript.begin("shell", code, tool="Bash")
            case {"type": "tool_use", "name": str(name)}:
                code = _as_cell(name, block["input"])
                self.actions[block["id"]] = transcript.begin("tool", code, tool=name[:100])

    def _result(self, block: JsonObject, details: object) -> None:
        if block["type"] != "tool_result":
            return
        action = self.actions.pop(block["tool_use_id"])
        shown = block.get("content", "")
        if not isinstance(shown, str):
            shown = "\n".join(part.get("text", f"[{part['type']}]") for part in shown)
        match details:
            case {"stdout": str(stdout), "stderr": str(stderr)}:
                action.write("stdout", stdout)
                action.write("stderr", stderr)
            case _:
                action.write("stdout", re.sub(r"\AExit code \d+\n?", "", shown))
        action.end("error" if block.get("is_error") else "ok")
        action.shown(shown)


def _mcp_entry(server: McpServer) -> JsonObject:
    if server.transport == "stdio":
        return {"type": "stdio", "command": server.command, "args": server.args}
    return {"type": server.transport, "url": server.url, "headers": server.headers}


def _as_cell(tool: str, given: JsonObject) -> str:
    match tool, given:
        case "Read", {"file_path": path}:
            return edits.as_cell("read", path)
        case "Write", {"file_path": path, "content": text}:
            return edits.as_cell("write", path, text)
        case "Edit", {"file_path": path, "old_string": old, "new_string": new}:
            return edits.as_cell("replace", path, old, new, bool(given.get("replace_all")))
    return edits.as_comment(tool, given)
