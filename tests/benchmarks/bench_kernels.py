"""Each hand-written kernel beside its plain form. One stays only if it gains a fifth or more.

Times are CPU time on one thread, the least of several turns, so other work on the machine hardly
matters. To see a CPU without bfloat16, add --float32 and set
ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from timing import header, row

from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.models.heads.chain import ChainHead
from aedtk.models.kernels import chain, conv, gru
from aedtk.models.network import Network
from aedtk.models.runtime import autocast, keep_freed_memory
from aedtk.training.muon import Muon

EGS = Path(__file__).parents[2] / "egs"
CLASSES = list("abcdefghij")
# Each network's config, and its training batch: (examples, frames, bands).
NETWORKS = {
    "Default": (None, (12, 256, 64)),
    "Chain paper": (EGS / "tut2017/conf/paper.yaml", (32, 512, 64)),
    "MFoM paper": (EGS / "chime_home/conf/paper.yaml", (32, 96, 64)),
}
TURNS = 5


def compare(network, work, plain, fast):
    seconds = {plain: [], fast: []}
    for _ in range(TURNS):
        for function, times in seconds.items():
            started = time.process_time()
            function()
            times.append(time.process_time() - started)
    slow, quick = (1000 * min(times) for times in seconds.values())
    row(network, work, f"{slow:.1f}", f"{quick:.1f}", f"{slow / quick:.2f}x")


def precision():
    return autocast(torch.device("cpu"), True)


def training(forward):
    """A forward and a backward pass."""

    def step():
        with precision():
            output = forward()
        output.backward(torch.ones_like(output))

    return step


@torch.inference_mode()
def compare_decoding(name, network):
    cnn, head = network.eval().encoder.cnn, network.head
    x, r = torch.randn(16, 1, 2048, 64), torch.randn(4096, network.encoder.width)
    compare(name, "Decoding: convolutions in tiles", lambda: cnn(x), lambda: conv.in_tiles(cnn, x))

    if not head.settings.units:
        direct = 3 * torch.randn(len(r), len(head.order)) - 9
        plain = partial(ChainHead.search, head, r, direct)
        compare(name, "Decoding: beam", plain, partial(head.search, r, direct))
        return

    def feedback(_, logits):
        return logits.sigmoid()

    compare(
        name,
        "Decoding: chain",
        lambda: head.plain(r, feedback),
        lambda: chain.free_running(head.cell, head.out, r, len(CLASSES), feedback),
    )


def compare_training(name, network, examples, frames, bands):
    encoder, head = network.train().encoder, network.head
    block, x = encoder.cnn[0], torch.randn(examples, 1, frames, bands)
    if not network.plan.model.input_norm:  # which would need a gradient for x
        compare(
            name,
            "Training: first block",
            training(lambda: block.plain(x)),
            training(lambda: block(x)),
        )
    steps = frames // encoder.stride
    maps = torch.randn(examples, steps, encoder.gru.input_size, requires_grad=True)
    compare(
        name,
        "Training: GRU",
        training(lambda: encoder.gru(maps)[0]),
        training(lambda: gru.states(encoder.gru, maps)),
    )
    if not head.settings.units:
        return
    r = torch.randn(examples * steps, encoder.width, requires_grad=True)
    y = torch.rand(len(r), len(CLASSES)).round()
    compare(
        name,
        "Training: chain",
        training(lambda: head.plain(r, lambda i, _: y[:, i])),
        training(lambda: chain.teacher_forced(head.cell, head.out, r, y)),
    )


def compare_muon(name, network):
    hidden = [w.detach().flatten(1).clone() for w in network.encoder.parameter_groups().hidden]
    for weight in hidden:
        weight.grad = torch.randn_like(weight)
    theirs, ours = torch.optim.Muon(hidden), Muon(hidden, torch.tensor(0.001), 0.1)
    compare(name, "Muon, against torch.optim's", theirs.step, ours.step)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--float32", action="store_true", help="as on a CPU without bfloat16")
    if parser.parse_args().float32:
        patch("torch.cpu._is_avx512_bf16_supported", lambda: False).start()
    torch.set_num_threads(1)
    settings = ["model.head=chain", f"chain.order={CLASSES}"]
    networks = {
        name: Network(Draft(load_config(config, settings)).plan(), CLASSES)
        for name, (config, _) in NETWORKS.items()
    }
    header("Network", "Work", "Plain, ms", "Ours, ms", "Ratio")
    for name, network in networks.items():  # with the usual allocator, as in the Python API
        compare_decoding(name, network)
    keep_freed_memory()
    for name, network in networks.items():
        compare_training(name, network, *NETWORKS[name][1])
    compare_muon("Default", networks["Default"])


if __name__ == "__main__":
    main()
