import pytest

from morl_norms.logs.formats import batch


@pytest.fixture(params=[batch.ROWS, 7], ids=["one batch", "many batches"])
def batches(request, monkeypatch):
    """With 7 rows in a batch, most episodes cross from one to the next."""
    monkeypatch.setattr(batch, "ROWS", request.param)
