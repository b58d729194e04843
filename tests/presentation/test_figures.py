from itertools import pairwise

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.core.errors import UnsupportedError
from taulens.presentation import style
from taulens.synthetic import PlantedParameters, generate_run
from taulens.synthetic.domains import BOOKSHOP

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

LONG_NAME = r"$\broken{$ " + "a-very-long-model-name" * 4
FIGURES = {
    "scores": tl.summary,
    "pass_k": tl.reliability,
    "frontier": tl.frontier,
    "failures": tl.failures,
    "gap_breakdown": tl.gap_breakdown,
    "difficulty": tl.difficulty,
    "horizon": tl.horizon,
    "compare": tl.compare,
    "endings": tl.endings,
    "ablation": tl.ablation,
    "gained_and_lost": tl.ablation,
    "coverage": tl.coverage,
    "earned": tl.earned,
    "modes": tl.ablation,
    "costs": tl.costs,
    "task_grid": tl.task_grid,
    "breakdown": tl.breakdown,
    "domain_drops": tl.domain_drops,
    "budgets": tl.budgets,
    "comparability": tl.comparability,
    "user_errors": tl.user_errors,
    "error_impact": tl.error_impact,
}


@pytest.fixture
def study(save, tmp_path):
    for index, agent in enumerate([LONG_NAME, "_hidden"]):
        for mode in ("default", "solo"):
            run = generate_run(agent, mode, PlantedParameters(1, 0.4), n_tasks=30, n_trials=2)
            save(run, f"{index}-{mode}.json")
    save(
        generate_run("_hidden", "default", PlantedParameters(1, 0), domain=BOOKSHOP, n_tasks=9),
        "shop.json",
    )
    return tl.load(tmp_path)


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize(("venue", "inches"), [("icml", 6.75), ("icml-column", 3.25)])
def test_a_figure_fits_its_venue_says_synthetic_and_changes_no_setting(study, name, venue, inches):
    mpl.get_backend()
    settings = dict(mpl.rcParams.copy().items())
    with tl.plots.venue(venue):
        figure = getattr(tl.plots, name)(FIGURES[name](study)).figure
    figure.canvas.draw()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert 0 <= drawn.x0 < drawn.x1 <= width == inches
    assert 0 <= drawn.y0 < drawn.y1 <= height
    assert "Synthetic data" in [text.get_text() for text in figure.findobj(mpl.text.Text)]
    assert dict(mpl.rcParams.copy().items()) == settings


def test_named_bins_do_not_collapse_the_layout(study):
    figure = tl.plots.difficulty(
        tl.difficulty(study, by="persona").filter(domain="broadband")
    ).figure
    figure.canvas.draw()
    first, second = (ax.get_tightbbox() for ax in figure.axes)
    assert not first.overlaps(second)
    assert first.width > figure.bbox.width / 3


def test_every_kind_of_failure_has_its_own_style(data):
    ax = tl.plots.failures(tl.failures(tl.load(data / "study")), by="component")
    styles = [
        (patch.get_facecolor(), patch.get_hatch()) for patch in ax.figure.legends[0].get_patches()
    ]
    assert len(set(styles)) == len(styles) == 7


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_draws_on_the_axes_it_is_given(study, name):
    figure, ax = plt.subplots()
    assert getattr(tl.plots, name)(FIGURES[name](study), ax) is ax
    figure.canvas.draw()
    assert ax.has_data()
    assert len(plt.get_fignums()) == 1


def test_marks_sit_at_the_scores_and_a_missing_score_has_none(data):
    study = tl.load(data / "runs/no-simulations.json", data / "study/gpt-4.1_airline.json")
    ax = tl.plots.scores(tl.summary(study))
    marks = [line.get_xydata().tolist() for line in ax.lines if line.get_marker() != "None"]
    assert marks == [[[0.5, 0]]]
    assert ax.get_yticklabels()[1].get_text().endswith("(partial)")


def test_a_figure_without_data_says_why(data):
    with pytest.raises(UnsupportedError, match="no run has repeated trials"):
        tl.plots.pass_k(tl.summary(tl.load(data / "study")))


def test_an_agent_keeps_its_color_in_any_figure_and_any_part_of_the_study(study):
    def list_colors(ax):
        return {
            mpl.colors.to_hex(line.get_color()) for line in ax.lines if line.get_marker() != "None"
        }

    first, second = (study.filter(agent=agent) for agent in (LONG_NAME, "_hidden"))
    agent_colors = list_colors(tl.plots.scores(tl.summary(second)))
    assert (
        agent_colors
        == list_colors(tl.plots.ablation(tl.ablation(second)))
        != list_colors(tl.plots.scores(tl.summary(first)))
    )
    assert agent_colors == {
        mpl.colors.to_hex(tl.plots.pass_k(tl.summary(second)).lines[0].get_color())
    }


def test_forty_long_names_do_not_overlap(save, tmp_path):
    for n in range(40):
        save(
            build_one_trial_run(
                1, 0, agent=f"ft:gpt-4.1-2025-04-14:sierra:tau2-full-sft:BzrYdM{n}"
            ),
            f"{n}.json",
        )
    with tl.plots.venue("acl-column"):
        ax = tl.plots.scores(tl.summary(tl.load(tmp_path)))
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(above.overlaps(below) for above, below in pairwise(boxes))


def test_a_chinese_label_without_a_font_says_what_to_install(save, monkeypatch):
    monkeypatch.setattr(style, "find_cjk_fonts", list)
    with pytest.warns(UserWarning, match="Install Noto Sans CJK"):
        tl.plots.scores(tl.summary(tl.load(save(build_one_trial_run(1, domain="校园")))))


@pytest.mark.parametrize("name", ["leaderboard", "leaderboard_history", "voice_against_text"])
def test_a_leaderboard_figure_marks_voice_apart(data, name):
    figure = getattr(tl.plots, name)(tl.leaderboard(tl.load(data / "leaderboard"))).figure
    figure.canvas.draw()
    assert [text.get_text() for text in figure.legends[0].texts][:2] == ["text", "voice"]


def test_the_papers_rates_are_drawn_and_counted_only_beside_an_estimate(data, tmp_path):
    path = data / "study/gpt-4.1_airline.json"
    rule_rates = tl.user_errors(tl.load(path), by="domain")
    labels = [label.get_text() for label in tl.plots.user_errors(rule_rates).get_yticklabels()]
    assert "".join(labels).strip() == "airline"
    with pytest.warns(tl.TaulensWarning, match="no conversation"):  # They cover other runs too.
        rates = tl.user_errors(tl.load(path, labels=data / "labels/user-errors.csv"), by="domain")
    tl.Page(tmp_path).figure("rates", tl.plots.user_errors, rates, "Rates.")
    assert " to 100 conversations" in (tmp_path / "rates.txt").read_text()
