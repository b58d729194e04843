import ast
import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import polars as pl
import pytest

import taulens as tl
from builders import (
    INFRA,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_tool_result,
)

SECRET = "s3cr3tT0kenValue99"


def dump_stored_data(study, cache):
    tables = [study.sql(f"from {name}") for name in tl.tables()["table"].unique()]
    files = [pl.read_parquet(file, glob=False) for file in cache.rglob("*.parquet")]
    assert files
    return str([frame.to_dicts() for frame in tables + files]) + str(
        study.raw(study.runs["run"][0])
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"api_key": SECRET},
        {"extra_headers": {"X-Anything": f"Bearer {SECRET}"}},
        {"aws": [{"SessionToken": SECRET}]},
        {"vertex_credentials": {"private": SECRET, "type": SECRET}},
        {"api_base": f"https://me:{SECRET}@example.com/v1"},
        {"api_base": f"https://me:a/{SECRET}@example.com/v1"},
        {"api_base": f"https://example.com/v1?key={SECRET}"},
        {"api_base": f"https://example.com/{SECRET}/v1"},
        {"api_base": f"https://example.com/v1?to=a@{SECRET}"},
        {"proxy": f"me:{SECRET}@example.com"},
        {"an_innocent_name": SECRET},
        {"model": f"https://{SECRET}@example.com"},
        {"model": f"llama?api_key={SECRET}"},
        {"api_base": f"https://example.com;key={SECRET}"},
        {"api_base": f"https://example.com&api_key={SECRET}"},
        {"pool": {SECRET: 1}},
    ],
)
@pytest.mark.parametrize("participant", ["agent_info", "user_info"])
def test_no_credential_in_llm_args_is_stored(save, cache, arguments, participant):
    content = build_one_trial_run(1)
    content["info"][participant]["llm_args"] = arguments
    assert SECRET not in dump_stored_data(tl.load(save(content)), cache)


@pytest.mark.parametrize("args", [{"api_key": SECRET}, {"api_base": f"https://a.example/{SECRET}"}])
def test_a_key_that_the_run_repeats_is_redacted_everywhere(save, cache, args):
    content = build_one_trial_run(1, INFRA, args=args)
    content["simulations"][0]["messages"] = [
        build_message("user", "Hi"),
        build_tool_result(f"Error: bad key {SECRET}"),
    ]
    content["simulations"][0]["review"] = {"summary": "x", "errors": [{"reasoning": SECRET}]}
    content["simulations"][1]["info"] = {"error": f"401 for {SECRET}", "error_type": "AuthError"}
    stored = dump_stored_data(tl.load(save(content)), cache)
    assert SECRET not in stored
    assert "Error: bad key [redacted]" in stored


def test_a_credential_in_a_model_name_is_redacted(save, cache):
    study = tl.load(
        save(build_one_trial_run(1, agent=f"hosted/https://me:{SECRET}@example.com/llama"))
    )
    assert SECRET not in dump_stored_data(study, cache)


def test_settings_that_explain_a_score_are_kept(save):
    settings = {"temperature": 0.0, "max_tokens": 99, "reasoning_effort": "high"}
    settings["thinking"] = {"type": "enabled", "budget_tokens": 1024}
    study = tl.load(
        save(build_one_trial_run(1, args=settings | {"api_base": "http://localhost:80/"}))
    )
    assert json.loads(study.runs["agent_args"][0]) == settings | {"api_base": "http://localhost:80"}


def test_a_placeholder_key_does_not_redact_ordinary_words(save):
    study = tl.load(
        save(build_one_trial_run(1, agent="lm-studio/qwen", args={"api_key": "lm-studio"}))
    )
    assert study.runs["agent"][0] == "lm-studio/qwen"


def test_a_model_name_repeated_under_a_secret_key_is_not_redacted(save):
    model = "tuned-model-2025-04-14"
    study = tl.load(save(build_one_trial_run(1, agent=model, args={"prompt_cache_key": model})))
    assert study.runs["agent"][0] == model


@pytest.mark.parametrize(
    "settings",
    [
        lambda n: {"thinking_token_budget": n},
        lambda n: {"extra_headers": {"anthropic-beta": f"feature-{n}"}},
        lambda n: {"api_base": f"https://example.com/deployments/model-{n}"},
    ],
)
def test_hidden_settings_still_show_that_two_runs_differ(save, settings):
    before, after = (
        tl.load(save(build_one_trial_run(1, args=settings(n)), f"{n}.json")) for n in (1, 2)
    )
    assert tl.compare(before, after)["change"].item().startswith("Agent argument")


def test_the_json_path_is_recorded_for_a_credential_but_not_a_placeholder(save):
    args = {"api_key": "EMPTY", "extra_headers": {"Authorization": f"Bearer {SECRET}"}}
    [json_paths] = tl.load(save(build_one_trial_run(1, args=args))).runs["secret_places"].to_list()
    assert json_paths == ["agent_info.llm_args.extra_headers.Authorization"]


PROVIDER_KEY = "sk-proj-" + "Ab3dEf6h" * 5


@pytest.mark.parametrize(
    "text",
    [
        f"Error: 401 for url: https://api.example/v1/search?q=a&api_key={SECRET}",
        f"See https://api.example/v1?key={SECRET}",
        f"Error: cannot reach postgres://app:{SECRET}@db.example/shop",
        f'{{"headers": {{"Authorization": "Bearer {SECRET}"}}}}',
        f"Traceback (most recent call last):\n  connect(token='{SECRET}')",
        f"AuthenticationError: Incorrect API key provided: {SECRET}.",
        f"export OPENAI_API_KEY={SECRET}",
        json.dumps({"log": f"using\nsk-ant-{SECRET}"}),
        f"hf_{SECRET}",
    ],
)
def test_a_credential_is_redacted_by_pattern_outside_the_configuration(save, cache, text):
    content = build_one_trial_run(1, INFRA)
    first, failed = content["simulations"]
    first["messages"] = [
        build_call_message("assistant", "search", note=text),
        build_tool_result(text),
        build_message("user", text),
    ]
    first["reward_info"]["nl_assertions"] = [{"met": True, "justification": text}]
    failed["info"] = {"error_traceback": text}
    study = tl.load(save(content))
    stored = dump_stored_data(study, cache) + repr(tl.show(study, task="t0"))
    assert SECRET not in stored
    assert "[redacted]" in stored


@pytest.mark.parametrize(
    "header",
    [
        {"judge_info": {"llm": "judge", "llm_args": {"api_key": SECRET}}},
        {"judge_info": {"api_key": SECRET}},
        {"benchmark": {"conditions": {"llm_args_user": {"api_key": SECRET}}}},
        {"communicate_scoring": {"scorer": "semantic", "judge": {"model_args": {"key": SECRET}}}},
    ],
)
def test_a_credential_in_a_judges_or_benchmarks_settings_is_found(save, cache, header):
    content = build_one_trial_run(1, **header)
    content["simulations"][0]["messages"].append(build_tool_result(f"Rejected {SECRET}"))
    content["simulations"][0]["reward_info"]["info"] = header
    study = tl.load(save(content))
    assert SECRET not in dump_stored_data(study, cache)
    assert "secret-in-config" in tl.audit(study)["check"]


@pytest.mark.parametrize(("length", "count"), [(5_000, 1), (1_000, 1_500), (300_000, 1)])
def test_a_credential_is_redacted_in_any_amount_of_text(save, cache, length, count):
    content = build_one_trial_run(1)
    padding = [f"{index} " + "word " * (length // 5) for index in range(count)]
    texts = [*padding, f"{padding[0]}OPENAI_API_KEY={SECRET}"]
    content["simulations"][0]["messages"] = [build_message("user", text) for text in texts]
    study = tl.load(save(content))
    stored = study.sql("select content from messages order by turn")["content"].to_list()
    assert stored == [*padding, f"{padding[0]}OPENAI_API_KEY=[redacted]"]
    assert SECRET not in dump_stored_data(study, cache)


def test_a_domains_fictional_data_is_kept(save):
    texts = [
        '{"password": "Winter2024!", "token": "tok_4242424242424242", "card": "gift_card_7711863"}',
        "Reset it at https://shop.example/reset?token=abc123 or ask-for-the-front-desk-team.",
        "Error: key 'certificate_7504069' not found for task-management-dashboard",
        f"The tenant's key is {PROVIDER_KEY}.",
    ]
    content = build_one_trial_run(1)
    content["tasks"][0]["user_scenario"]["instructions"] = texts[-1]
    content["simulations"][0]["messages"] = [
        build_call_message("user", "log_in", password="Winter2024!"),
        *map(build_tool_result, texts),
    ]
    study = tl.load(save(content))
    assert study.sql("select content from messages order by turn")["content"].to_list()[1:] == texts
    assert study.raw("agent-a/shop")["simulations"] == content["simulations"]


@pytest.fixture
def server_address(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("url", ["http://me:{key}@{host}/{name}", "http://{host}/{name}?t={key}"])
def test_a_urls_credential_appears_in_no_notebook_or_message(
    save, cli, tmp_path, server_address, url
):
    save(build_one_trial_run(1), "run.json")
    save({"model_name": "m", "results": {}}, "submission.json")
    run_url, missing_url, claim_url = (
        url.format(key=SECRET, host=server_address, name=name)
        for name in ("run.json", "missing.json", "submission.json")
    )
    processes = [
        cli("lab", run_url, "--no-launch"),
        cli("summary", missing_url),
        cli("summary", claim_url),
        cli("user-errors", "run.json", "--labels", run_url),
        cli("diff", "run.json", "run.json", run_url),
        cli("fetch", "paper", "--base-url", f"http://{server_address}/?t={SECRET}"),
    ]
    assert [process.returncode for process in processes] == [0, 2, 2, 2, 2, 2]
    notebook = (tmp_path / "lab/study/overview.ipynb").read_text("utf-8")
    assert SECRET not in notebook + "".join(
        process.stdout + process.stderr for process in processes
    )
    paths = json.loads(notebook)["cells"][1]["source"][0].removeprefix("paths = ")
    assert tl.load(ast.literal_eval(paths)).runs.height == 1
