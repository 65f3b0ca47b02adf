"""Each fast path is the same function as its plain form, in value and in gradient."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from aedtk.config.schema import Chain
from aedtk.models.encoders.crnn import ConvBlock
from aedtk.models.heads.chain import GruChain
from aedtk.models.kernels import chain, conv, gru

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_function(ours, stock, our_inputs, stock_inputs, **tolerance):
    assert_close(ours, stock, **tolerance)
    weights = torch.randn_like(stock)
    assert_close(
        torch.autograd.grad(ours, our_inputs, weights),
        torch.autograd.grad(stock, stock_inputs, weights),
        **tolerance,
    )


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize(("batch", "steps"), [(1, 1), (3, 40)])
def test_the_gru_equals_torchs(bidirectional, batch, steps):
    layer = nn.GRU(7, 5, batch_first=True, bidirectional=bidirectional).double()
    x = torch.randn(batch, steps, 7, dtype=torch.float64, requires_grad=True)
    inputs = [x, *layer.parameters()]
    assert_same_function(gru.states(layer, x), layer(x)[0], inputs, inputs)


def test_the_gru_does_not_drift_in_bfloat16():
    layer, x = nn.GRU(16, 8, batch_first=True, bidirectional=True), torch.randn(2, 512, 16)
    with torch.autocast("cpu", torch.bfloat16):
        states = gru.states(layer, x)
    assert_close(states, layer(x)[0], atol=0.02, rtol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("pool", [(1, 1), (1, 4), (2, 2)])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_block_equals_conv_norm_relu_pool(monkeypatch, channels, pool, training, device):
    monkeypatch.setattr(conv, "CACHE_VALUES", 500)  # several tiles, the last one short
    block = ConvBlock(channels, 6, pool).to(device, torch.float64).train(training)
    with torch.no_grad():
        for tensor in (block.norm.weight, block.norm.bias, block.norm.running_mean):
            tensor.normal_()  # a negative scale turns the largest value into the smallest
        block.norm.running_var.uniform_(0.5, 2)
    layers = *copy.deepcopy((block.conv, block.norm)), nn.ReLU(), nn.MaxPool2d(pool)
    stock = nn.Sequential(*layers).train(training)
    x = 1 + 2 * torch.randn(3, channels, 10, 12, dtype=torch.float64, device=device)
    x[0, :, 3:] = -1  # digital silence makes ties in the pools
    assert_same_function(block(x).relu(), stock(x), [*block.parameters()], [*stock.parameters()])
    assert_close(block.norm.running_mean, stock[1].running_mean)
    assert_close(block.norm.running_var, stock[1].running_var)


def test_the_first_block_learns_the_same_in_bfloat16():
    block, x = ConvBlock(1, 16, (1, 4)), torch.randn(4, 1, 64, 32)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = block(x).float()
    exact = block(x)
    assert_close(rounded, exact, atol=0.1, rtol=0)
    weights = torch.randn_like(exact)
    ours, wanted = (torch.autograd.grad(y, block.conv.weight, weights)[0] for y in (rounded, exact))
    assert (ours - wanted).norm() < 0.15 * wanted.norm()


def test_tiles_equal_the_whole_batch(small_network, monkeypatch):
    monkeypatch.setattr(conv, "CACHE_VALUES", 8 * 2 * 10 * 16)
    blocks, x = small_network().encoder.cnn, torch.randn(5, 1, 10, 16)
    assert_close(conv.in_tiles(blocks, x), blocks(x))


@pytest.mark.parametrize("order", [[2, 0, 3, 1], [0]])
@pytest.mark.parametrize("reads_labels", [False, True])
def test_the_chain_equals_its_equations(monkeypatch, order, reads_labels):
    monkeypatch.setattr(chain, "CACHE_VALUES", 1)  # tiles of 256 frames
    head = GruChain(5, order, Chain(units=6, shortcut=False), reads_labels).double()
    r = torch.randn(300, 5, dtype=torch.float64, requires_grad=True)
    y, inputs = torch.rand(300, len(order), dtype=torch.float64), [r, *head.parameters()]
    forced = chain.teacher_forced(head.cell, head.out, r, y)
    assert_same_function(forced, head.plain(r, lambda i, _: y[:, i]), inputs, inputs)

    def own(_, logits):
        return logits.sigmoid()

    free = chain.free_running(head.cell, head.out, r, len(order), own)
    assert_close(free, head.plain(r, own))
