"""Summarize the leaderboard in sentences."""

import polars as pl

from taulens.analyses.leaderboard.ranking import CATEGORY_COLUMNS, sort_by_score
from taulens.analyses.leaderboard.results import LEADERBOARD_RESULT, OVERALL
from taulens.core.formatting import format_count, format_list, format_percent
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import format_interval


@accepts(LEADERBOARD_RESULT, requires="all")
def leaderboard(entries: pl.DataFrame) -> list[str]:
    """Name the highest claims among the entries with the usual setup.

    Args:
        entries: A result of `leaderboard`.

    Returns:
        A sentence for each board of packages. Then the number of those other entries, and a
        sentence for each of their boards, domains and modalities.
    """
    is_package = pl.col("n_languages").is_not_null()
    boards = sort_by_score(entries.filter(is_package, "usual")).partition_by("board")
    sentences = list(map(_describe_board, boards))
    claims = entries.remove(is_package)
    if claims.is_empty():
        return sentences
    usual = sort_by_score(claims.filter("usual"))
    leaders = usual.unique(CATEGORY_COLUMNS, keep="first", maintain_order=True)
    has_versions = (entries["board"] != "1.x").any()
    return [
        *sentences,
        f"Of {format_count(claims.height, 'claimed score')}{' outside packages' * bool(boards)}, "
        f"{usual.height} share their domain's usual user simulator and tasks.",
        *(
            f"On {row['domain']} ({row['modality']}{f', tau2 {row["board"]}' * has_versions}), "
            f"{row['model']} leads those with {format_percent(row['estimate'])}"
            + (f" ({format_interval(row)})." if row["n_trials"] else ".")
            for row in leaders.to_dicts()
        ),
    ]


def _describe_board(entries: pl.DataFrame) -> str:
    """Name the leader of the first domain, which is `overall` if the board has several."""
    first, *others = entries.filter(pl.col("domain") == pl.col("domain").first()).to_dicts()
    scope = first["board"]
    if first["domain"] != OVERALL:
        scope += f" ({first['domain']})"
    score = (
        f"a {first['measure']} of {format_percent(first['estimate'])} "
        f"(95% interval {format_interval(first)})"
    )
    if not others:
        return f"On {scope}, the only ranked entry, {first['model']}, has {score}."
    sentence = (
        f"On {scope}, {first['model']} ranks highest of {len(others) + 1} entries, with {score}."
    )
    if first["rank_high"] == 1:
        return f"{sentence} It is ahead of every other beyond noise."
    candidate_names = format_list((row["model"] for row in others if row["rank_low"] == 1), 4)
    return (
        f"{sentence} Within noise, {candidate_names} could rank first instead."
        if candidate_names
        else sentence
    )
