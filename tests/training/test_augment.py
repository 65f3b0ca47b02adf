import pytest
import torch
from torch.testing import assert_close

from aedtk.config.schema import Augment
from aedtk.training.augment import Mix, distort

CPU = torch.device("cpu")


def distorted(features, **only):
    torch.manual_seed(0)
    settings = Augment(**dict.fromkeys(Augment.model_fields, 0) | only)
    return distort(features, torch.ones_like(features[..., :1]), settings)


def test_with_everything_off_nothing_changes():
    features = torch.randn(4, 10, 16)
    assert torch.equal(distorted(features), features)


@pytest.mark.parametrize("key", ["gain_db", "filter_db"])
def test_levels_change_by_up_to_so_many_decibels(key):
    decibels = 10 * distorted(torch.zeros(200, 3, 32), **{key: 6}).exp().log10()
    assert 5.5 < decibels.abs().max() <= 6.001
    assert not decibels.diff(dim=1).any()
    assert decibels.diff(dim=2).any() == (key == "filter_db")


def test_a_band_shift_moves_a_tone_by_up_to_so_many_bands():
    tone = (torch.arange(16) == 8).float().expand(200, 1, 16)
    shifted = distorted(tone, band_shift=2)[:, 0]
    assert_close(shifted.sum(1), torch.ones(200))
    assert 1.9 < (shifted @ torch.arange(16.0) - 8).abs().max() <= 2


def test_mixing_adds_powers_and_joins_labels_within_a_kind_of_set():
    features, targets = torch.ones(6, 4, 8), torch.eye(6)[:, None].expand(6, 2, 6)
    mix = Mix([3, 2, 1], [1, 1, 1], 1.0, CPU)
    joined = mix.targets(targets, features, True)[:, 0]
    assert_close(mix.features(features, True).exp(), features.exp() * joined.sum(1)[:, None, None])
    assert joined.sum(1).tolist() == [2, 2, 2, 2, 2, 1] and joined.diag().all()
    assert (joined <= torch.block_diag(*(torch.ones(n, n) for n in (3, 2, 1)))).all()


def test_a_sound_that_a_mix_drowns_out_loses_its_label():
    features = torch.tensor([0.0, -20.0])[:, None, None].expand(2, 4, 8)
    joined = Mix([2, 0, 0], [1, 1, 1], 1.0, CPU).targets(torch.eye(2)[:, None], features, True)
    assert_close(joined[:, 0], torch.tensor([[1.0, 0.0], [1.0, 0.0]]))
