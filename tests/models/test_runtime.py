import pytest

from aedtk import UserError
from aedtk.models.runtime import choose_device


def test_apples_gpu_counts_as_one(monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert [choose_device(ngpu).type for ngpu in (None, 1, 0)] == ["mps", "mps", "cpu"]
    with pytest.raises(UserError, match="sees 1 GPUs"):
        choose_device(2)
