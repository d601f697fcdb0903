import sys

import pytest


@pytest.fixture
def no_matplotlib(monkeypatch):
    """Leaves out the charts and the PDF, which are slow."""
    monkeypatch.setitem(sys.modules, "matplotlib", None)
