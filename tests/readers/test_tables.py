import pytest

import taulens as tl

UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


def load_table(directory, name, encoding):
    text = f"model,task_id,reward\r\n{name},{name}1,1\r\n{name},{name}2,0\r\n{name},{name}2,1\r\n"
    (directory / "r.csv").write_bytes(text.encode(encoding))
    return tl.load(directory / "r.csv")


@pytest.mark.parametrize("encoding", UNICODE_ENCODINGS)
@pytest.mark.parametrize("name", ["ascii", "τ²", "测试"])
def test_a_unicode_table_keeps_its_task_ids(tmp_path, name, encoding):
    simulations = load_table(tmp_path, name, encoding).simulations
    assert simulations["task_id", "reward"].sort("task_id", "reward").rows() == [
        (f"{name}1", 1),
        (f"{name}2", 0),
        (f"{name}2", 1),
    ]


def test_nul_padding_does_not_change_the_encoding_of_a_utf8_table(tmp_path):
    (tmp_path / "r.csv").write_text("task_id,reward,note\nτ²,1,a\0\0\n", "utf-8")
    assert tl.load(tmp_path).simulations["task_id"].to_list() == ["τ²"]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Zoé"), ("cp1252", "€"), ("gbk", "模型"), ("shift_jis", "表ソース")],
)
def test_a_short_table_in_a_legacy_encoding_keeps_its_scores(tmp_path, encoding, name):
    summary = tl.summary(load_table(tmp_path, name, encoding)).filter(k=1)
    assert summary["estimate", "n_tasks", "n_simulations"].rows() == [(0.75, 2, 3)]


def test_a_windows_1252_letter_does_not_consume_the_separator(tmp_path):
    (tmp_path / "r.csv").write_bytes("model;task_id;reward\nZoé;0;0\nZoé;1;1\n".encode("cp1252"))
    assert tl.load(tmp_path).simulations["task_id", "reward"].rows() == [("0", 0), ("1", 1)]
