"""The networks of conf/paper.yaml are the papers', written out here from their equations."""

import copy
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.models.encoders.crnn import ConvBlock
from aedtk.models.heads.chain import LINK_SCALE
from aedtk.models.network import Network

EGS = Path(__file__).parents[2] / "egs"
CLASSES, ORDER = list("abcdef"), [3, 0, 5, 1, 4, 2]


def paper_network(recipe, *changes):
    order = f"chain.order={[CLASSES[at] for at in ORDER]}"
    torch.manual_seed(0)
    config = load_config(EGS / recipe / "conf" / "paper.yaml", [order, *changes])
    return Network(Draft(config).plan(), CLASSES)


def blocks_of(network):
    return [module for module in network.modules() if isinstance(module, ConvBlock)]


def block_shapes(network, features):
    """(channels, frames, bands) after each block."""
    shapes = []
    for block in blocks_of(network):
        block.register_forward_hook(lambda _, __, output: shapes.append(output.shape[1:]))
    network.encode(features)
    return shapes


def plain_encoder(network, x, activation):
    x = x[:, None]
    for block in blocks_of(network):
        x = nn.functional.max_pool2d(activation(block.norm(block.conv(x))), block.pool)
    return nn.GRU.forward(network.encoder.gru, x[..., 0].mT)[0]


def plain_chain(head, r, truth=None, thresholds=None):
    """Logits. Step i reads r and the classes found so far: the true ones, or its own."""
    found, state, logits = r.new_zeros(len(r), len(ORDER)), None, {}
    for step, label in enumerate(ORDER):
        if hasattr(head, "links"):  # equation 11
            weights = torch.cat([head.shortcut.weight[label], LINK_SCALE * head.links[step]])
            logits[label] = torch.cat([r, found], 1) @ weights + head.shortcut.bias[label]
        else:
            state = head.cell(torch.cat([r, found], 1) if head.reads_labels else r, state)
            logits[label] = head.out(state)[:, 0]
        active = logits[label].sigmoid() > thresholds[label] if truth is None else truth[:, label]
        found[:, step] = active
    return torch.stack([logits[label] for label in sorted(logits)], 1)


@pytest.mark.parametrize("recipe", ["tut2017", "urbansed"])
def test_the_chain_papers_shapes(recipe):
    network = paper_network(recipe, "model.head=chain", "model.task=detection")
    config, features = network.plan, torch.randn(1, 512, 64)
    assert config.model.window / config.features.hop == pytest.approx(512)
    assert block_shapes(network, features) == [(64, 512, 16), (64, 512, 4), (64, 512, 1)]
    assert network.encoder(features).shape == (1, 512, 124)
    assert {name: tuple(p.shape) for name, p in network.head.named_parameters()} == {
        "cell.weight_ih": (3 * 124, 124 + 6),
        "cell.weight_hh": (3 * 124, 124),
        "cell.bias_ih": (3 * 124,),
        "cell.bias_hh": (3 * 124,),
        "out.weight": (1, 124),
        "out.bias": (1,),
    }


def test_the_mfom_papers_shapes():
    network = paper_network("chime_home", "model.task=tagging")
    config, features = network.plan, torch.randn(2, 96, 64)
    assert config.model.window / config.features.hop == pytest.approx(96)
    assert block_shapes(network, features) == [(32, 48, 32), (32, 24, 8), (64, 24, 2), (64, 24, 1)]
    assert network.encoder(features).shape == (2, 24, 32)
    assert network(features).shape == (2, 1, 6)
    assert [m.p for m in network.modules() if isinstance(m, nn.Dropout)] == [0.3] * 4


@pytest.mark.parametrize("head", ["linear", "gru", "chain", "no_gru"])
def test_the_chain_papers_network_trains_and_decodes_as_a_plain_one(head):
    setting = "chain.units=0" if head == "no_gru" else f"model.head={head}"
    ours = paper_network("tut2017", setting, "model.task=detection").double()
    if head == "no_gru":
        nn.init.normal_(ours.head.links)
    plain = copy.deepcopy(ours)
    x, truth = torch.randn(2, 12, 64).double(), (torch.rand(2, 12, 6) < 0.4).double()

    def plain_logits(**conditioning):
        r = plain_encoder(plain, x, torch.relu).flatten(0, 1)
        return plain.head(r) if head == "linear" else plain_chain(plain.head, r, **conditioning)

    logits = ours(x, truth).flatten(0, 1), plain_logits(truth=truth.flatten(0, 1)).float()
    assert_close(*logits)
    for each in logits:
        nn.functional.binary_cross_entropy_with_logits(each, truth.flatten(0, 1).float()).backward()
    assert_close(*([p.grad for p in network.parameters()] for network in (ours, plain)))

    ours.eval(), plain.eval()
    ours.thresholds.copy_(plain_logits(truth=truth.flatten(0, 1)).detach().sigmoid().mean(0))
    expected = plain_logits(thresholds=ours.thresholds).sigmoid().float()
    assert_close(ours.scores(ours.encode(x).flatten(0, 1)).float(), expected)


def test_the_mfom_papers_network_equals_a_plain_one():
    ours = paper_network("chime_home", "model.task=tagging", "model.dropout=0").double()
    plain, x = copy.deepcopy(ours), torch.randn(3, 96, 64).double()
    for training in (True, False):
        ours.train(training), plain.train(training)
        states = plain_encoder(plain, plain.encoder.input_norm(x.mT).mT, nn.functional.elu)
        assert_close(ours(x)[:, 0], plain.head(states[:, -1]).float())
