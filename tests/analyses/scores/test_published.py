import pytest

import taulens as tl
from builders import build_run


def build_airline_run(user):
    """Build a run with the paper's settings for gpt-4.1, in which 28 of 50 tasks always pass."""
    outcomes = {str(index): [int(index < 28)] * 4 for index in range(50)}
    content = build_run(outcomes, agent="gpt-4.1-2025-04-14", domain="airline")
    content["info"]["user_info"]["llm"] = user
    return content


def test_a_run_with_the_papers_settings_is_compared_at_each_k(load_runs):
    scores = tl.published(load_runs(build_airline_run("gpt-4.1")))
    assert scores["k", "published", "agrees", "papers_file"].rows() == [
        (1, 0.56, True, False),
        (2, 0.46, False, False),
        (3, 0.42, False, False),
        (4, 0.40, False, False),
    ]


def test_no_matching_run_gives_an_empty_frame_and_a_warning(load_runs):
    study = load_runs(build_airline_run("another-model"))
    with pytest.warns(tl.TaulensWarning, match="No run has the paper's settings"):
        assert tl.published(study).is_empty()
