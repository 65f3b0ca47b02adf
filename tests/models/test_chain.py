from itertools import product

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.testing import assert_close

from aedtk.config.schema import Chain
from aedtk.models.heads.chain import LINK_SCALE, ChainHead, GruChain, LinearChain
from aedtk.models.heads.linear import LinearHead

ORDER = [2, 0, 3, 1]


def chain(order=ORDER, conditioned=True, feedback="decision", shortcut=False):
    torch.manual_seed(0)
    settings = Chain(units=16, shortcut=shortcut, feedback=feedback)
    return GruChain(5, order, settings, conditioned)


def above_half(_, scores):
    return scores > 0.5


@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize("step", range(4))
def test_a_step_sees_the_earlier_labels_and_no_others(step, shortcut):
    head, latent, truth = chain(shortcut=shortcut), torch.randn(9, 5), torch.zeros(9, 4)
    changed = truth.clone()
    changed[:, ORDER[step]] = 1
    moved = (head.logits(latent, truth, None) != head.logits(latent, changed, None)).any(0)
    assert moved[ORDER].tolist() == [later > step for later in range(4)]


def test_the_gru_ablation_sees_no_labels():
    head, latent = chain(conditioned=False), torch.randn(9, 5)
    assert torch.equal(*(head.logits(latent, torch.full((9, 4), y), None) for y in (0.0, 1.0)))


@pytest.mark.parametrize("order", [ORDER, [0]])
@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize("feedback", ["decision", "probability"])
@pytest.mark.parametrize("conditioned", [False, True])
def test_training_and_decoding_compute_the_same(order, conditioned, feedback, shortcut):
    head, latent = chain(order, conditioned, feedback, shortcut), 3 * torch.randn(50, 5)
    assert_close(head.logits(latent, None, None).sigmoid(), head.scores(latent, above_half))


def test_only_the_known_frames_are_told_the_truth():
    head, latent, truth = chain(), torch.randn(10, 5), torch.ones(10, 4)
    known = torch.arange(10) < 4
    logits = head.logits(latent, truth, known)
    assert_close(logits[:4], head.logits(latent, truth, None)[:4])
    assert_close(logits[4:], head.logits(latent, None, None)[4:])


def test_the_chain_learns_a_joint_distribution_and_linear_cannot():
    """The input says nothing. Each label is on about half of the time, but they are tied."""
    patterns = torch.tensor([[1.0, 1, 0], [1, 0, 1], [0, 1, 1]])
    chances = torch.tensor([0.4, 0.32, 0.28])
    truth, latent = patterns.repeat_interleave(torch.tensor([10, 8, 7]), 0), torch.ones(25, 5)
    joint, decoded = {}, {}
    for name, head in {"chain": chain([0, 1, 2]), "linear": LinearHead(5, 3)}.items():
        optimizer = torch.optim.Adam(head.parameters(), 0.03)
        for step in range(300):
            optimizer.param_groups[0]["lr"] = 0.03 * (1 - step / 300)
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(head.logits(latent, truth, None), truth).backward()
            optimizer.step()
        z = head.logits(latent[:3], patterns, None).sigmoid().detach()
        joint[name] = torch.where(patterns > 0, z, 1 - z).prod(1)
        decoded[name] = (head.scores(latent[:1], above_half) > 0.5)[0].tolist()
    assert_close(joint["chain"], chances, atol=0.02, rtol=0)
    assert decoded["chain"] == [True, True, False]
    assert joint["linear"].sum() < 0.5
    assert decoded["linear"] == [True, True, True]  # which never occurs


def beam_chain(units, width, order=ORDER):
    torch.manual_seed(0)
    settings = Chain(units=units, beam=width)
    head = GruChain(5, order, settings, True) if units else LinearChain(5, order, settings)
    for weight in head.parameters():
        torch.nn.init.normal_(weight, std=0.4 if units else 0.25)
    return head


@pytest.mark.parametrize("units", [0, 8])
def test_a_wide_beam_finds_what_trying_every_set_finds(units):
    head, latent = beam_chain(units, 16), torch.randn(40, 5)
    sets = torch.tensor(list(product([0.0, 1.0], repeat=4)))
    log_p = torch.stack(
        [
            -binary_cross_entropy_with_logits(
                head.logits(latent, y, None), y, reduction="none"
            ).sum(1)
            for y in sets[:, None].expand(-1, 40, -1)
        ],
        1,
    )
    scores = head.scores(latent, above_half)
    assert torch.equal(scores > 0.5, sets[log_p.argmax(1)] > 0)
    best = [torch.where(sets == y, log_p[..., None], -torch.inf).amax(1) for y in (1, 0)]
    assert_close(scores, (best[0] - best[1]).sigmoid(), atol=2e-3, rtol=0)


def test_the_beam_finds_the_most_probable_set_where_the_greedy_chain_does_not():
    """The first class is on with 0.6, but that is shared by two sets. Silence has 0.4."""
    for feedback, expected in (("beam", [False, False]), ("decision", [True, True])):
        head = LinearChain(1, [0, 1], Chain(feedback=feedback)).requires_grad_(False)
        head.shortcut.weight.zero_()
        head.shortcut.bias.copy_(torch.tensor([0.4, -6]))
        head.links[1, 0] = 6.1 / LINK_SCALE
        assert (head.scores(torch.zeros(1, 1), above_half) > 0.5)[0].tolist() == expected


@pytest.mark.parametrize("width", [1, 3, 8])
@pytest.mark.parametrize("bias", [0, -8, -30])
def test_the_fast_search_equals_the_plain_one(monkeypatch, width, bias):
    head = beam_chain(0, width, torch.randperm(20).tolist()).requires_grad_(False)
    head.shortcut.bias += bias
    latent = 5 * torch.randn(60, 5)
    fast = head.scores(latent, above_half)
    monkeypatch.setattr(LinearChain, "search", ChainHead.search)
    assert_close(fast, head.scores(latent, above_half), atol=1e-5, rtol=0)
