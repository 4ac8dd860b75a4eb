import pytest

from salsify.glm import newton


@pytest.fixture
def newton_runs(monkeypatch):
    """The likelihood of each run of Newton's method, which shows whether a shortcut was taken."""
    runs, run = [], newton._newton

    def recorded(likelihood, *args):
        runs.append(likelihood)
        return run(likelihood, *args)

    monkeypatch.setattr(newton, "_newton", recorded)
    return runs
