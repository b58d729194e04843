from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def python():
    path = Path(__file__).parents[2] / ".venv-tau2/bin/python"
    if not path.exists():
        pytest.skip("`make test` has not installed tau2 in .venv-tau2")
    return path
