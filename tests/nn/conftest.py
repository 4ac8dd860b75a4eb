import pytest

from salsify.nn.tape import Tape


@pytest.fixture
def replays(monkeypatch):
    """Each recording, once for each time that it is replayed."""
    tapes, replay = [], Tape.__call__

    def counted(self):
        tapes.append(self)
        replay(self)

    monkeypatch.setattr(Tape, "__call__", counted)
    return tapes
