"""A model as one ONNX graph, from a waveform to the scores that `Detector.scores` gives.

Decoding streams through a recording, and a graph sees all of it at once. So the windows, the
cross-fade and the smoothing are written here as index arithmetic, which holds for any length.
"""

import io
import json
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk import __version__
from aedtk.console import say
from aedtk.errors import UserError
from aedtk.events.decoder import EventDecoder
from aedtk.features.logmel import LogMel
from aedtk.inference.scores import fade_in
from aedtk.inference.windows import decoding_geometry
from aedtk.models.model import Model
from aedtk.storage.files import atomic

OPSET = 17


def export_onnx(source: Path, path: Path) -> None:
    if path.suffix.lower() != ".onnx":
        raise UserError(f"{path} must end in .onnx. The model comes first, then the file to write.")
    model = Model.load(source)
    if not isinstance(model.front_end, LogMel):
        raise UserError(
            f"{source} has a pretrained front end, which can't be exported. "
            "Run it with aedtk detect, or train a model without features.pretrained."
        )
    graph = _trace(WholeRecording(model.front_end, model).eval(), model.front_end.sample_rate)
    _hide_edges(graph.graph, len(model.network.classes))
    about = {
        "aedtk_version": __version__,
        "task": model.network.plan.model.task,
        **EventDecoder.from_dict(model.decoder).to_dict(),
        "sample_rate": model.front_end.sample_rate,
    }
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in about.items()})
    with atomic(path) as temporary:
        temporary.write_bytes(graph.SerializeToString())
    say(f"Wrote {path}")


def _trace(module: nn.Module, samples: int) -> onnx.ModelProto:
    """The tracing exporter, with the waveform as the graph's only input."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about sizes that are constant on purpose
        torch.onnx.export(
            module,
            (torch.zeros(samples),),
            buffer,  # type: ignore[arg-type]
            input_names=["waveform"],
            output_names=["scores"],
            dynamic_axes={"waveform": {0: "samples"}, "scores": {0: "frames"}},
            opset_version=OPSET,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or equal weights become aliases that don't load
            dynamo=False,
        )
    exported = onnx.load_from_string(buffer.getvalue())
    del exported.graph.input[1:]
    return exported


def _hide_edges(graph: onnx.GraphProto, classes: int) -> None:
    """`scores` has a column a class, unless the optional input `columns` asks for more."""
    for node in graph.node:
        node.output[:] = ["all_scores" if name == "scores" else name for name in node.output]
    for name, value in (("first_column", 0), ("columns", classes), ("column_axis", 1)):
        graph.initializer.append(
            onnx.helper.make_tensor(name, onnx.TensorProto.INT64, [1], [value])
        )
    graph.input.append(onnx.helper.make_tensor_value_info("columns", onnx.TensorProto.INT64, [1]))
    inputs = ["all_scores", "first_column", "columns", "column_axis"]
    graph.node.append(onnx.helper.make_node("Slice", inputs, ["scores"]))
    graph.output[0].type.tensor_type.shape.dim[1].dim_param = "columns"


class WholeRecording(nn.Module):
    """Samples (samples,) to scores (frames, classes). A tagger gives one row."""

    def __init__(self, front_end: LogMel, model: Model) -> None:
        super().__init__()
        self.front_end, self.network = front_end, model.network
        self.geometry = decoding_geometry(model.network, front_end.hop)
        self.fade = torch.cat([fade_in(self.geometry), torch.ones(1, 1)])
        self.reaches = torch.tensor(model.decoder["reaches"] * (3 if model.network.edges else 1))
        # A buffer, so that the runtime builds the large Fourier basis and the file needn't hold it.
        self.taps = nn.Buffer(torch.arange(front_end.n_fft))

    def forward(self, samples: Tensor) -> Tensor:
        frames = self._frames(samples)
        starts, length = self._windows(_length(frames))
        rows = torch.minimum(starts[:, None] + _count_to(length), _length(frames) - 1)
        latent = self.network.encode(frames[rows])
        if not self.network.tagging:
            joined = self._join(latent, starts // self.geometry.stride)
            return self._smooth(self.network.scores(joined))
        scores = self.network.scores(latent[:, 0])
        by_mean = self.network.plan.decode.clip_score == "mean"
        return scores.mean(0, keepdim=True) if by_mean else scores.amax(0, keepdim=True)

    def _frames(self, samples: Tensor) -> Tensor:
        """The Fourier transform is a convolution here, since few runtimes have ONNX's own."""
        size = self.front_end.n_fft
        turns = self.taps[: size // 2 + 1, None] * self.taps % size
        angles = turns.float() * (2 * torch.pi / size)
        basis = torch.stack([angles.cos(), angles.sin()], 1) * self.front_end.window
        padded = functional.pad(samples, (size // 2, size - size // 2))
        parts = functional.conv1d(
            padded[None, None], basis.view(-1, 1, size), stride=self.front_end.hop_samples
        )
        return self.front_end.from_spectrum(parts[0].transpose(0, 1))

    def _windows(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Where `windows.cut` starts its windows, and their length."""
        full, overlap, stride = self.geometry
        step = full - overlap
        padded = (frames + stride - 1) // stride * stride
        length = torch.minimum(padded, torch.tensor(full))
        count = 1 + (padded - length + step - 1) // step
        return torch.minimum(_count_to(count) * step, padded - length), length

    def _join(self, latent: Tensor, starts: Tensor) -> Tensor:
        """(windows, steps, D) to (frames, D): each window fades in over the one before it."""
        step = (self.geometry.length - self.geometry.overlap) // self.geometry.stride
        steps = _length(latent[0])
        at = _count_to(starts[-1] + steps)
        window = torch.minimum(at // step, _length(starts) - 1)
        earlier = torch.maximum(window - 1, torch.tensor(0))

        def seen_by(windows: Tensor) -> Tensor:
            inside = torch.minimum(at - starts[windows], steps - 1)
            return latent.flatten(0, 1)[windows * steps + inside]

        weight = self.fade[torch.minimum(at - window * step, _length(self.fade) - 1)]
        return torch.lerp(seen_by(earlier), seen_by(window), weight)

    def _smooth(self, scores: Tensor) -> Tensor:
        at = _count_to(_length(scores))[:, None]
        low = torch.maximum(at - self.reaches, torch.tensor(0))
        high = torch.minimum(at + self.reaches + 1, _length(scores))
        sums = functional.pad(scores, (0, 0, 1, 0)).double().cumsum(0)
        return ((sums.gather(0, high) - sums.gather(0, low)) / (high - low)).float()


def _length(tensor: Tensor) -> Tensor:
    """`len`, as a value in the graph. A Python number would be fixed at the traced input's."""
    return torch._shape_as_tensor(tensor)[0]


def _count_to(end: Tensor) -> Tensor:
    return torch.arange(end)  # type: ignore[call-overload]
