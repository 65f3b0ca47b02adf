"""A model as one ONNX graph, from a waveform to the scores that `Detector.scores` gives."""

import copy
import json
import logging
import warnings
from pathlib import Path

import onnx
import onnx_ir
import onnxruntime
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import optimizer
from torch import Tensor, nn
from torch.nn import functional

from aedtk import __version__
from aedtk.console import say
from aedtk.errors import UserError
from aedtk.events.decoder import EventDecoder
from aedtk.features.logmel import LogMel
from aedtk.inference.scores import pool_windows
from aedtk.inference.windows import decoding_geometry
from aedtk.models.model import Model
from aedtk.models.network import Network
from aedtk.storage.files import atomic

OPSET = 18


def export_onnx(source: Path, path: Path) -> None:
    if path.suffix.lower() != ".onnx":
        raise UserError(f"{path} must end in .onnx. The model comes first, then the file to write.")
    model = Model.load(source)
    if not isinstance(model.front_end, LogMel):
        raise UserError(
            f"{source} has a plug-in or pretrained front end, which can't be exported. "
            "Run it with aedtk detect, or train a model on log-mel bands."
        )
    decoder = EventDecoder.from_dict(model.decoder)
    module = WholeRecording(model.front_end, model.network, decoder).eval()
    try:
        graph = _export(copy.deepcopy(module))
        _check(graph, module)
    except MemoryError:
        raise
    except Exception as error:  # those of the exporter and of onnxruntime share no base
        reason = str(error.__cause__ or error).strip().partition("\n")[0][:150]
        raise UserError(
            f"PyTorch can't export {source}'s encoder or head for audio of any length ({reason}). "
            "Run it with aedtk detect."
        ) from None
    about = {
        "aedtk_version": __version__,
        "task": model.network.plan.model.task,
        **decoder.to_dict(),
        "sample_rate": model.front_end.sample_rate,
    }
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in about.items()})
    with atomic(path) as temporary:
        temporary.write_bytes(graph.SerializeToString())
    say(f"Wrote {path}")


class WholeRecording(nn.Module):
    """Samples (samples,) to scores (frames, outputs). A tagger gives one row."""

    def __init__(self, front_end: LogMel, network: Network, decoder: EventDecoder) -> None:
        super().__init__()
        self.front_end, self.network = front_end, network
        self.geometry = decoding_geometry(network, front_end.hop)
        self.smoothing = [rule.smoothing for rule in decoder.rules]

    def forward(self, waveform: Tensor, columns: Tensor) -> Tensor:
        frames = self._frames(waveform)
        rows, stride = self.geometry.rows(frames.shape[0]), self.geometry.stride
        latents = self.network.encode(frames[rows])
        if self.network.tagging:
            scores = pool_windows(self.network, self.network.scores(latents[:, 0]))[None]
        else:
            count = (frames.shape[0] + stride - 1) // stride
            joined = self.geometry.join(latents, rows[:, 0] // stride, count)
            scores = self._smooth(self.network.scores(joined))
        return scores[:, torch.arange(scores.shape[1]) < columns]

    def _frames(self, samples: Tensor) -> Tensor:
        """The Fourier transform is a convolution here, since few runtimes have ONNX's own."""
        size = self.front_end.n_fft
        taps = torch.arange(size)
        turns = taps[: size // 2 + 1, None] * taps % size
        angles = turns.float() * (2 * torch.pi / size)
        basis = torch.stack([angles.cos(), angles.sin()], 1) * self.front_end.window
        padded = functional.pad(samples, (size // 2, size - size // 2))
        parts = functional.conv1d(
            padded[None, None], basis.view(-1, 1, size), stride=self.front_end.hop_samples
        )
        return self.front_end.from_spectrum(parts[0].T)

    def _smooth(self, scores: Tensor) -> Tensor:
        """Each class's moving average. Edge columns have none."""
        half_widths = torch.tensor(self.smoothing + [0] * (scores.shape[1] - len(self.smoothing)))
        for half in sorted(set(self.smoothing) - {0}):
            means = functional.avg_pool1d(
                scores.T[None], 2 * half + 1, 1, half, count_include_pad=False
            )
            scores = torch.where(half_widths == half, means[0].T, scores)
        return scores


class OnnxGru(nn.Module):
    """A batch-first `nn.GRU` of one layer as ONNX's operator. The exporter would fix its length."""

    def __init__(self, gru: nn.GRU) -> None:
        super().__init__()
        self.units, self.directions = gru.hidden_size, 1 + gru.bidirectional
        reset, update, candidate = torch.arange(3 * self.units).chunk(3)
        gates = torch.cat([update, reset, candidate])  # ONNX's order
        w_in, w_state, b_in, b_state = (
            torch.stack(weights)[:, gates] for weights in zip(*gru.all_weights, strict=True)
        )
        self.weights = nn.ParameterList([w_in, w_state, torch.cat([b_in, b_state], 1)])

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        direction = "bidirectional" if self.directions == 2 else "forward"
        states = torch.onnx.ops.symbolic(
            "GRU",
            [x.transpose(0, 1), *self.weights],
            {"hidden_size": self.units, "direction": direction, "linear_before_reset": 1},
            dtype=x.dtype,
            shape=(x.shape[1], self.directions, x.shape[0], self.units),
            version=OPSET,
        )
        return (states.permute(2, 0, 1, 3).flatten(2), None)


def _export(module: WholeRecording) -> onnx.ModelProto:
    for name, gru in list(module.named_modules()):
        if isinstance(gru, nn.GRU) and gru.batch_first and gru.bias and gru.num_layers == 1:
            module.set_submodule(name, OnnxGru(gru))
    # Several windows, since the exporter would take a size of 1 for a constant.
    samples = torch.zeros(3 * module.geometry.length * module.front_end.hop_samples)
    classes = torch.tensor([len(module.network.classes)])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists libraries that we don't use
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            (samples, classes),
            output_names=["scores"],
            dynamic_shapes=({0: "samples"}, None),
            opset_version=OPSET,
            optimize=False,  # its rewriting takes the log-mel floor, 1e-10 or less, for 0
            verbose=False,
        )
    assert program is not None
    # The runtime builds large constants such as the Fourier basis, so the file needn't hold them.
    optimizer.fold_constants(program.model, input_size_limit=256, output_size_limit=256)
    optimizer.remove_unused_nodes(program.model)
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with local paths
    program.model.graph.outputs[0].shape = onnx_ir.Shape(["frames", "columns"])
    exported = program.model_proto
    # An input that has an initializer is optional.
    exported.graph.initializer.append(onnx.numpy_helper.from_array(classes.numpy(), "columns"))
    return exported


def _check(graph: onnx.ModelProto, module: WholeRecording) -> None:
    """Run it on a short clip, since the exporter can fix a plug-in's length without saying so."""
    samples = torch.arange(module.geometry.length // 3 * module.front_end.hop_samples + 1.0)
    samples = 0.1 * samples.square().sin()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    (scores,) = session.run(None, {"waveform": samples.numpy()})
    expected = module(samples, torch.tensor([len(module.network.classes)]))
    if not (torch.from_numpy(scores) - expected).abs().median() < 1e-3:  # a decision may flip
        raise ValueError("the graph gives other scores than the model")
