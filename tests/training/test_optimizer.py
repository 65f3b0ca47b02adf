"""Each optimiser takes the steps that PyTorch's own does."""

import copy

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from aedtk.config.schema import Train
from aedtk.training.muon import Muon
from aedtk.training.optimizer import Optimizer

PEERS = {
    "adam": lambda weights: torch.optim.Adam(weights, 0.01),
    "adamw": lambda weights: torch.optim.AdamW(weights, 0.01, weight_decay=0.3),
    "sgd": lambda weights: torch.optim.SGD(weights, 0.01),
    "nesterov": lambda weights: torch.optim.SGD(weights, 0.01, 0.9, nesterov=True),
}


@pytest.mark.parametrize("name", [*PEERS, "muon"])
def test_steps_equal_pytorchs(small_network, name):
    network = small_network()
    theirs = dict(copy.deepcopy(network).named_parameters())
    optimizer = Optimizer(network, Train(optimizer=name, learning_rate=0.01, weight_decay=0.3))
    peer = PEERS.get(name, PEERS["adamw"])(theirs.values())
    for _ in range(5):
        for key, weight in network.named_parameters():
            weight.grad = torch.randn_like(weight)
            theirs[key].grad = weight.grad.clone()
        optimizer.step()
        peer.step()
    assert all(weight.grad is None for weight in network.parameters())
    different = {
        key
        for key, weight in network.named_parameters()
        if not torch.allclose(weight, theirs[key], atol=1e-6)
    }
    hidden = {"encoder.cnn.3.conv.weight", *(key for key in theirs if "gru.weight" in key)}
    assert different == (hidden if name == "muon" else set())


@pytest.mark.parametrize("shape", [(24, 60), (60, 24), (24, 4, 3, 3)])
def test_muon_equals_pytorchs(shape):
    torch.manual_seed(0)
    weight = torch.randn(shape)
    ours = Muon([weight], torch.tensor(0.01), 0.3)
    theirs = torch.nn.Parameter(weight.flatten(1).clone())
    peer = torch.optim.Muon([theirs], 0.01, 0.3, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(5, *shape):
        weight.grad, theirs.grad = gradient, gradient.flatten(1)
        ours.step()
        peer.step()
    # PyTorch orthogonalises in bfloat16. The weights have moved by about 0.02.
    assert_close(weight.flatten(1), theirs, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["adamw", "nesterov"])
def test_a_restored_optimizer_takes_the_same_steps(small_network, name):
    """Files hold moments in plain order, and the kernels are stored channels last."""
    networks = small_network(), small_network()
    first, second = (Optimizer(network, Train(optimizer=name)) for network in networks)

    def step(network, optimizer):
        torch.manual_seed(0)
        network(torch.randn(2, 20, 16)).sum().backward()
        optimizer.step()

    step(networks[0], first)
    networks[1].load_state_dict(networks[0].state_dict())
    second.load_state_dict({key: value.contiguous() for key, value in first.state_dict().items()})
    for network, optimizer in zip(networks, (first, second), strict=True):
        step(network, optimizer)
    assert all(map(torch.equal, networks[0].parameters(), networks[1].parameters()))


@pytest.mark.parametrize("name", ["muon", "adam", "sgd"])
def test_a_step_reads_no_value_on_the_host(small_network, name):
    """A CUDA graph can't record such a read, and would keep the first step's rate."""
    called = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            called.append(str(function))
            return function(*args, **(kwargs or {}))

    network = small_network()
    optimizer = Optimizer(network, Train(optimizer=name))
    network(torch.randn(2, 20, 16)).sum().backward()
    with Recorder():
        optimizer.step()
    assert any(function.endswith(".tensor_lr") for function in called)
    assert not any("_local_scalar_dense" in function for function in called)
