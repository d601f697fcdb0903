import pytest


@pytest.fixture
def one_core():
    """Confine torch to one thread, as in `Model.map`, where networks run through the engine."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
