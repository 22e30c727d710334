"""`builtin` and the official clients, against what each provider really sends and refuses."""

import ssl
import subprocess

import pytest

import envkernel
from scripted import KEY, Reply, cell, guess, shell
from support import envlab, envlab_json, events, printed, query, refusal, write

PICTURE = "from PIL import Image; display(Image.new('L', ({}, 8)))"
SUMMARIES = "Your organization must be verified to generate reasoning summaries."


def run(task, name, **params):
    return envkernel.run(task, model=name, params={"keep_going": False, **params})


def notices(done):
    return "\n".join(event["text"] for event in events(done.path, "notice"))


@pytest.mark.parametrize(
    ("name", "url_variable", "key_variable", "route"),
    [
        ("openrouter/anthropic/claude-sonnet-4.5", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY", ""),
        ("google/gemini-2.5-pro", "GEMINI_BASE_URL", "GEMINI_API_KEY", ""),
        ("deepseek/deepseek-chat", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", ""),
        ("zai/glm-5.1", "ZAI_BASE_URL", "ZAI_API_KEY", ""),
        ("azure/gpt-5", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1/responses"),
    ],
)
def test_each_prefix_works_is_priced_and_gets_its_fields_back(
    model, task, monkeypatch, name, url_variable, key_variable, route
):
    monkeypatch.setenv(url_variable, model.url + ("" if route else "/v1"))
    assert key_variable in refusal("run", task, "--model", name)
    monkeypatch.setenv(key_variable, KEY)
    two = [("shell", {"command": f"echo {n} > answer.json; lab submit; env"}) for n in (41, 42)]
    model.replies = [Reply("Two at once.", calls=two)]
    done = run(task, name)
    assert (done.status, done.best_score, model.refused) == ("finished", 0, [])
    assert done.summary()["cost_usd"] > 0
    assert KEY not in printed(done.path)
    last = model.requests[-1]
    assert last.path == (route or "/v1/chat/completions")
    assert ("cache_control" in last.conversation) == name.startswith("openrouter")
    assert ('"phase": "commentary"' in last.conversation) == bool(route)


def test_ollama_needs_no_key_and_its_silent_truncation_is_noticed(model, task, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{model.url}/v1")
    model.key = ""
    model.replies = [cell("print('word ' * 3000)")] * 3
    assert "OLLAMA_CONTEXT_LENGTH" in notices(run(task, "ollama/qwen3"))
    assert "authorization" not in model.requests[0].headers


def test_a_name_from_the_config_file_has_its_endpoint_key_headers_and_price(
    model, task, home, config, monkeypatch
):
    entry = f"""
        [models.work]
        model = "openai/big"
        endpoint = "{model.url}/v1"
        key_variable = "WORK_KEY"
        headers = {{ X-Team = "blue", X-Proof = "Bearer ${{WORK_PROOF}}" }}
        price = [1000, 2000]
    """
    config(entry)
    model.key = "the-key-for-work"
    monkeypatch.setenv("WORK_KEY", model.key)
    monkeypatch.setenv("WORK_PROOF", "a-long-and-secret-proof")
    model.replies = [Reply("No key", status=401)]
    look = "printenv WORK_KEY WORK_PROOF > ended"
    done = envkernel.run(task, model="work", params={"keep_going": False}, on_end=look)
    assert (task.parent / "ended").read_text() == ""

    config(entry.replace("big", "small"))
    assert "stood for openai/big" in refusal("resume", done.id)
    config(entry)
    row = done.resume().wait().summary()
    assert (row["status"], row["model"], row["cost_usd"]) == ("finished", "work", 0.12)
    headers = model.requests[-1].headers
    assert (headers["x-team"], headers["x-proof"]) == ("blue", "Bearer a-long-and-secret-proof")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"secret-proof" not in stored
    assert b"key-for-work" not in stored


def test_a_wrong_name_is_refused_before_the_run_starts(model, task, home):
    model.models = ["claude-opus-4-8"]
    said = refusal("run", task, "--model", "anthropic/claude-opus-48")
    assert "Did you mean 'claude-opus-4-8'?" in said
    said = refusal("run", task, "--model", "anthropic/claude-opus-4-8", "--temperature", 0.3)
    assert "takes no temperature" in said
    assert (model.requests, home.exists()) == ([], False)


def test_an_untrusted_certificate_is_named_and_the_systems_are_trusted(model, task, monkeypatch):
    subject = ["-subj", "/CN=t", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-newkey", "ed25519", "-nodes", "-keyout", "key", "-out", "cert"]
    subprocess.run(["openssl", "req", "-x509", *subject, *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    model.socket = tls.wrap_socket(model.socket, server_side=True)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url.replace("http", "https") + "/v1")
    assert "does not trust its certificate" in refusal("run", task, "--model", "openai/m")
    monkeypatch.setenv("SSL_CERT_FILE", str(task.parent / "cert"))
    assert run(task, "openai/m").status == "finished"


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("claude-opus-5-6", {"type": "adaptive", "display": "summarized"}),
        ("claude-sonnet-4-5", {"type": "enabled", "budget_tokens": 10_000}),
    ],
)
def test_claude_thinks_by_default_and_its_thinking_is_recorded(model, task, name, thinking):
    model.replies = [guess(42, reasoning="It must be 42.")]
    done = run(task, f"anthropic/{name}")
    first = model.requests[0].body
    assert (first["thinking"], first["max_tokens"], model.refused) == (thinking, 50_000, [])
    assert events(done.path, "thought")[0]["text"] == "It must be 42."
    assert done.summary()["cost_usd"] > 0


def test_an_edited_history_is_sent_without_its_signatures(model, task):
    too_long = Reply("prompt is too long", status=400)
    thinks = {"reasoning": "Hm."}
    model.replies = [
        Reply(calls=[("run_cell", {"code": PICTURE.format(8)})], **thinks),
        guess(39, **thinks),
        Reply("Could not process image", status=400),
        guess(40, **thinks),
        guess(41, **thinks),
        too_long,
        too_long,
        Reply("A summary."),
        guess(42),
    ]
    assert (run(task, "anthropic/claude-opus-5-6").best_score, model.refused) == (0, [])


def test_a_signature_that_is_refused_all_the_same_is_dropped(model, task):
    invalid = Reply("messages.1.content.0: Invalid `signature` in `thinking` block", status=400)
    model.replies = [guess(40, reasoning="Hm."), invalid, guess(42)]
    done = run(task, "anthropic/m")
    assert (done.best_score, "Earlier thinking is dropped" in notices(done)) == (0, True)
    assert "signature" not in model.requests[-1].conversation


def test_an_older_model_is_not_asked_to_begin_thinking_in_mid_turn(model, task):
    model.replies = [guess(40, reasoning="Hm."), Reply("Could not process image", status=400)]
    run(task, "anthropic/claude-sonnet-4-5")
    assert ["thinking" in request.body for request in model.requests] == [True, True, False]


def test_a_huge_picture_is_scaled_down(model, task):
    model.replies = [cell(PICTURE.format(9000))]
    run(task, "anthropic/m")
    assert (model.refused, '"type": "image"' in model.requests[-1].conversation) == ([], True)


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("openai/gpt-5.5", {"effort": "high"}, "now asked through /v1/responses"),
        ("openai/gpt-4.1", {"api": "responses"}, "no longer asked to think"),
        ("anthropic/claude-opus-4-1", {}, "limited to 32,000 tokens"),
    ],
)
def test_what_a_model_refuses_is_changed_with_a_notice(model, task, name, params, words):
    model.replies = [guess(42)]
    done = run(task, name, **params)
    assert (done.best_score, len(model.refused)) == (0, 1)
    assert words in notices(done)
    assert model.requests[-1].tools


def test_an_unverified_organisation_is_asked_again_without_summaries(model, task):
    model.replies = [Reply(SUMMARIES, status=400), guess(42)]
    assert run(task, "openai/gpt-5", api="responses").best_score == 0
    first, *_, last = (request.body for request in model.requests)
    assert (first["reasoning"]["summary"], last["reasoning"]) == ("auto", {"effort": "medium"})
    assert first["prompt_cache_key"] == last["prompt_cache_key"]


@pytest.mark.parametrize(
    ("name", "params", "reasons"),
    [
        ("anthropic/m", {}, ["max_tokens", "refusal"]),
        ("openai/m", {}, ["length", "content_filter"]),
        ("openai/m", {"api": "responses"}, ["max_output_tokens", "content_filter"]),
    ],
)
def test_stop_reasons_are_recorded_and_acted_on(model, task, name, params, reasons):
    model.replies = [Reply(reasoning="On and on", stop="max_tokens"), Reply(stop="refusal")]
    model.replies.append(guess(42))
    done = run(task, name, **params)
    assert done.best_score == 0
    assert [reason for (reason,) in query("SELECT stop_reason FROM usage ORDER BY seq")][
        :2
    ] == reasons
    assert "was cut off at its limit" in model.requests[1].conversation
    assert "safety filter" in model.requests[2].conversation
    assert "(nothing)" not in model.requests[2].conversation


def test_a_paused_turn_goes_on(model, task):
    model.replies = [Reply("One moment.", stop="pause_turn"), guess(42)]
    assert run(task, "anthropic/m").best_score == 0
    assert model.requests[1].body["messages"][-1]["role"] == "assistant"


def test_a_model_that_always_refuses_is_no_weak_model(model, task):
    model.otherwise = Reply(stop="refusal")
    row = run(task, "anthropic/m").summary()
    assert (row["status"], row["fault"]) == ("stopped", "provider")
    assert "refused to answer (refusal)" in row["reason"]


def test_a_connection_that_the_server_has_closed_is_no_outage(model, task):
    def drop(request):
        raise ConnectionError

    model.replies = [shell("true"), drop, guess(42)]
    done = run(task, "openai/m")
    assert (done.best_score, events(done.path, "waited")) == (0, [])


CLIENTS = {
    "anthropic": """
        import anthropic
        client = anthropic.Anthropic()
        ask = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
        print(client.models.retrieve("m").id, client.messages.count_tokens(**ask).input_tokens)
        print(client.messages.create(max_tokens=99, **ask).content[0].text)
        with client.messages.stream(max_tokens=99, **ask) as stream:
            print(stream.get_final_message().content[0].text)
        try:
            client.messages.create(max_tokens=99, **ask | {"model": "other"})
        except anthropic.BadRequestError as error:
            print(error.status_code)
    """,
    "openai": """
        import openai
        client = openai.OpenAI()
        ask = {"model": "m", "input": "Hi"}
        counted = client.responses.input_tokens.count(**ask)
        print(client.models.retrieve("m").id, counted.input_tokens)
        local = {"type": "shell", "environment": {"type": "local"}}
        print(client.responses.create(tools=[local], **ask).output_text)
        said = [{"role": "user", "content": "Hi"}]
        chunks = client.chat.completions.create(model="m", messages=said, stream=True)
        print("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
        hosted = local | {"environment": {"type": "container_auto"}}
        try:
            client.responses.create(tools=[hosted], **ask)
        except openai.BadRequestError as error:
            print(error.status_code)
    """,
}


@pytest.mark.parametrize("name", CLIENTS)
def test_the_official_clients_work_through_the_gateway(model, task, name):
    write(task / "public/client.py", CLIENTS[name])
    model.replies = [Reply("One"), Reply("Overloaded", status=529), Reply("Two")]
    done = envkernel.run(task, agent="cmd:python client.py", model=f"{name}/m", price="1000,1000")
    assert printed(done.path).splitlines() == ["m 7", "One", "Two", "400"]
    assert done.summary()["cost_usd"] == 0.22


def test_doctor_tries_the_key_a_tool_call_and_the_price(model, monkeypatch):
    def of_the_model(*options, status=0):
        findings = envlab_json("doctor", "--model", *options, status=status)["checks"]
        return {each["check"]: (each["result"], each["detail"]) for each in findings}

    model.replies = [Reply(calls=[("ping", {"word": "hello"})])]
    found = of_the_model("anthropic/claude-sonnet-4-5")
    assert [found[name][0] for name in ("model", "tool call", "price")] == ["pass"] * 3
    assert found["price"][1].startswith("$3, $15, $0.3, $3.75 for a million")
    assert len(model.requests) == 1

    found = of_the_model("openai/m")
    assert [found[name][0] for name in ("model", "tool call", "price")] == ["pass", "warn", "warn"]
    assert "--upgrade genai-prices" in found["price"][1]

    monkeypatch.setenv("OPENAI_API_KEY", "a-wrong-key")
    done = envlab("doctor", "--model", "openai/m", status=1)
    assert "Check OPENAI_API_KEY" in done.stdout
