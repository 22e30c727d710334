"""The skills and MCP servers that Harbor's tasks give their agents."""

import json

import pytest

import envkernel
from container_tasks import harbor, rewarding, with_image
from envkernel import BadInput
from scripted import Reply
from support import write

SERVER = """\
    import http.server, json, sys

    def answer(request, name):
        tool = {"name": name, "description": name, "inputSchema": {"type": "object"}}
        results = {
            "initialize": {
                "protocolVersion": request.get("params", {}).get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": name, "version": "1"},
            },
            "tools/list": {"tools": [tool]},
        }
        if request["method"] == "tools/list":
            open(f"/tmp/{name}", "w").close()
        result = results.get(request["method"], {})
        return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = answer(request, self.headers["X-Tool"]) if "id" in request else ""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body.encode())

    if sys.argv[1] == "http":
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
        open("/tmp/up", "w").close()
        server.serve_forever()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(answer(request, sys.argv[1]), flush=True)
"""
GIVEN = """\
    [environment]
    skills_dir = "/skills"
    healthcheck = { command = "[ -e /tmp/up ]", interval_sec = 0.2, retries = 200 }
    [[environment.mcp_servers]]
    name = "near"
    transport = "stdio"
    command = "python3"
    args = ["/server.py", "by_pipe"]
    [[environment.mcp_servers]]
    name = "far-off"
    transport = "streamable-http"
    url = "http://127.0.0.1:8000/mcp"
    headers = { X-Tool = "by_http" }
"""


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_an_agent_gets_the_tasks_skills_and_servers(tmp_path, docker, model, own_clis, agent):
    task = harbor(tmp_path / "h", GIVEN, rewarding("[ -e /tmp/by_pipe -a -e /tmp/by_http ]"))
    with_image(task, "COPY . /", 'ENTRYPOINT ["python3", "/server.py", "http"]')
    write(task / "environment/server.py", SERVER)
    skill = "---\nname: folding\ndescription: Folds a paper crane.\n---\nFold it."
    write(task / "environment/skills/folding/SKILL.md", skill)
    model.replies = [Reply(shell="until [ -e /tmp/by_pipe -a -e /tmp/by_http ]; do sleep 1; done")]
    name = "openai/m" if agent == "codex" else "anthropic/m"
    run = envkernel.run(task, agent=agent, model=name, params={"keep_going": False}, time="90s")
    assert (run.status, run.final_score) == ("finished", 1)
    sent = json.dumps([request.body for request in model.requests])
    assert "folding" in sent
    assert "by_pipe" in json.dumps([request.body.get("tools") for request in model.requests])


@pytest.mark.parametrize(
    ("toml", "agent", "words"),
    [
        ('[environment]\nskills_dir = "/s"', "cmd:true", "can use skills, and 'cmd' cannot"),
        ('[[environment.mcp_servers]]\nname = "a"\nurl = "http://a"', "cmd:true", "sse MCP"),
        ('[[environment.mcp_servers]]\nname = "a"', "reference", "'a' needs `url`"),
    ],
)
def test_an_agent_that_cannot_use_them_is_refused(tmp_path, docker, toml, agent, words):
    with pytest.raises(BadInput, match=words):
        envkernel.run(harbor(tmp_path / "h", toml), agent=agent)
