"""Scripted stand-ins for a reviewing model, and runs for them to read."""

import json

import taulens as tl
from builders import build_message, build_run


def build_completion(*errors, responsible="agent", finish_reason="stop", **message):
    content = json.dumps({"analysis": "", "errors": list(errors), "responsible": responsible})
    choice = {"message": {"content": content} | message, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 1_500, "completion_tokens": 100}}


def build_error(quote, turn=1, kind="invented_fact", severity="minor"):
    return {"turn": turn, "quote": quote, "explanation": "Why.", "kind": kind, "severity": severity}


def build_run_with_user_texts(texts, outcomes=None, **settings):
    """Build a run with one task for each of the user's `texts`."""
    outcomes = outcomes or [0] * len(texts)
    run = build_run({f"t{index}": [outcome] for index, outcome in enumerate(outcomes)}, **settings)
    for simulation, text in zip(run["simulations"], texts, strict=True):
        simulation["messages"] = [build_message("assistant", "Hi."), build_message("user", text)]
    return run


def get_user_text(record):
    return record["conversation"][1]["text"]


def review_by_batch(study, directory, respond, **options):
    """Review `study` through a batch, in which `respond` maps a user's text to a completion."""
    requests, replies, out = (directory / n for n in ("in.jsonl", "out.jsonl", "review.json"))
    tl.review_conversations(study, "scripted", out=out, write_batch=requests, **options)
    lines = []
    for request in map(json.loads, requests.read_text("utf-8").splitlines()):
        body = respond(get_user_text(json.loads(request["body"]["messages"][1]["content"])))
        response = {"status_code": 200, "body": body}
        lines.append(json.dumps({"custom_id": request["custom_id"], "response": response}))
    replies.write_text("\n".join(reversed(lines)))
    tl.review_conversations(study, out=out, read_batch=replies)
    return out
