import pytest

from support.replays import use_bubblewrap


@pytest.fixture(params=[True, False], ids=["overlays", "no overlays"])
def overlays(world, request):
    """Runs a test both ways, and says which."""
    use_bubblewrap(world, request.param)
    return request.param
