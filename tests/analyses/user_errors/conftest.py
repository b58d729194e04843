import pytest


@pytest.fixture
def save_labels(save):
    """Write one string of verdicts per rater: x (critical), m (minor), . (clean) or ? (blank)."""

    def write_labels(content, name="labels.csv", **verdicts_by_rater):
        cells = {"x": "loop,critical_hindered", "m": "loop,minor", ".": "none,", "?": ","}
        lines = ["simulation_id,kind,severity,labelled_by"]
        for rater, verdicts in verdicts_by_rater.items():
            for simulation, verdict in zip(content["simulations"], verdicts, strict=True):
                lines.append(f"{simulation['id']},{cells[verdict]},model:{rater}")
        return save("\n".join(lines), name)

    return write_labels
