import hashlib
import json
import shutil
import tomllib

import pytest

import taulens as tl
from builders import build_task


def build_task_with_text(text):
    return build_task("a", communicate_info=["327"]) | {"user_scenario": {"instructions": text}}


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, None),
        ({"tasks.json": [build_task_with_text("Order 13270. Todo está bien.")]}, None),
        ({"tasks.json": [build_task_with_text("You expect $327.")]}, "gold-leak"),
        ({"policy.md": "Be kind. <!-- tighten -->"}, "authoring-marker"),
        ({"db.json": {"users": [{"bio": "出题人注"}]}}, "authoring-marker"),
        (
            {
                "tasks.json": [
                    build_task(f"[x]{i}[PERSONA:{p}]")
                    for i, p in (("a|hard", "None"), ("a", "Hard"))
                ]
            },
            "slug-collision",
        ),
        ({"db.json": {"n": 1}, "db.toml": "n = 1.0"}, None),
        ({"db.json": {"n": 1}, "db/n.json": 2}, "data-drift"),
        ({"manifest.json": {"task_count": 2}}, "manifest-mismatch"),
        ({"manifest.json": {"files": {"../other.json": "00"}}}, "manifest-mismatch"),
    ],
)
def test_a_fault_in_a_domain_directory_is_found(save, audit_paths, tmp_path, files, check):
    for name, content in (
        {"tasks.json": [build_task("a")], "policy.md": "Be kind."} | files
    ).items():
        save(content, f"shop/{name}")
    assert audit_paths(tmp_path / "shop")["check"].to_list() == ([check] if check else [])


def test_a_written_manifest_verifies_until_a_file_changes_and_is_not_overwritten(save, audit_paths):
    directory = save([build_task("a")], "shop/tasks.json").parent
    (directory / "policy.md").write_bytes(b"Be kind.\r\n")
    manifest = json.loads(tl.write_manifest(directory).read_bytes())
    assert manifest["files"]["policy.md"] == hashlib.sha256(b"Be kind.\n").hexdigest()
    assert audit_paths(directory).is_empty()
    save("Be firm.", "shop/policy.md")
    with pytest.raises(tl.InputError, match="exists"):
        tl.write_manifest(directory)
    assert audit_paths(directory)["severity", "file"].rows() == [("error", "policy.md")]


@pytest.mark.parametrize(("pin", "finding_count"), [("fc0055d", 0), ("v0.2.0", 1)])
def test_a_pin_must_name_the_release_that_the_tasks_are_from(
    data, save, audit_paths, pin, finding_count
):
    directory = save({"upstream_commit": pin}, "airline/manifest.json").parent
    shutil.copy(data / "domains/airline/tasks.json", directory)
    assert audit_paths(directory, check="upstream-pin").height == finding_count


def test_a_sharded_and_filtered_copy_has_the_same_content(data, save, tmp_path):
    source = data / "domains/telecom"
    database = tomllib.loads((source / "db.toml").read_text("utf-8"))
    for key, rows in database.items():
        save(
            json.dumps(rows, default=lambda date: date.isoformat(), sort_keys=True),
            f"copy/db/{key}.json",
        )
    save(json.loads((source / "tasks.json").read_bytes())[:100], "copy/tasks.json")
    rows = tl.diff(tl.load(source), tl.load(tmp_path / "copy"))
    assert [
        (part, change, (detail or "").partition(":")[0]) for part, _, change, detail in rows.rows()
    ] == [
        ("tasks", "kept", "100"),
        ("tasks", "dropped", "14"),
        *((part, "same", "") for part in ("grading", "wording", "data")),
    ]
