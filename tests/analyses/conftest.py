import pytest

import taulens as tl


@pytest.fixture
def load_runs(save):
    """Save runs in a directory of their own, and load them as one study."""

    def save_and_load(*runs, directory="runs"):
        paths = [save(content, f"{directory}/{index}.json") for index, content in enumerate(runs)]
        return tl.load(paths)

    return save_and_load
