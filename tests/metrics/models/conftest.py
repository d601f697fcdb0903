import pytest


@pytest.fixture
def cores(request):
    """Set torch's threads. With one, the default, networks run through the engine and kernels."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(getattr(request, "param", 1))
    yield
    torch.set_num_threads(before)
