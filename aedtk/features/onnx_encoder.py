"""An ONNX file that maps a waveform to embeddings, as a front end."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from aedtk.config.schema import Features
from aedtk.errors import UserError, some
from aedtk.features.centring import Centred, frames_added
from aedtk.features.frontend import FrontEnd, Weights, centred_windows

PROBE_HOPS = 10


class OnnxEncoder(FrontEnd):
    """A graph whose output grows with its input gives the frames itself.

    Any other is run on a window around each frame, and its output is averaged to one vector.
    """

    def __init__(self, settings: Features, weights: Weights | None) -> None:
        super().__init__(settings)
        self.weights = weights or _read(Path(str(settings.pretrained)).expanduser())
        self.graph, self.digest = self.weights.tensors["graph"].numpy(), self.weights.digest()
        self.session = self._session("CPUExecutionProvider")
        self.output = self._output_name()
        (waveform,) = self.session.get_inputs()
        self.input, self.leading_axes = waveform.name, [1] * (len(waveform.shape) - 1)

        self.centred, size = None, waveform.shape[-1]
        if not isinstance(size, int):
            size = round(settings.window * self.sample_rate)
            self.centred = self._centred_if_framewise()
        if self.centred:
            self.width = self.centred.width
        elif size >= self.hop_samples:
            self.size, self.width = size, self._run(torch.zeros(size)).shape[1]
        else:
            raise UserError(
                f"{settings.pretrained} would hear {size / self.sample_rate:g} s every "
                f"{self.hop:g} s, and miss the rest. Lower features.hop, or raise features.window."
            )

    @property
    def delay(self) -> float:
        return super().delay if self.centred else self.size / 2 / self.sample_rate

    def use_device(self, device: torch.device) -> None:
        if (
            device.type == "cuda"
            and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        ):
            self.session = self._session("CUDAExecutionProvider")

    def embed(self, samples: Tensor) -> Tensor:
        assert self.centred
        return self.centred(samples)

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        if self.centred:
            yield from super().stream(blocks)
            return
        for windows in centred_windows(blocks, self.size, self.hop_samples):
            yield torch.stack([self._run(window).mean(0) for window in windows]).numpy()

    def _run(self, samples: Tensor) -> Tensor:
        """(samples,) to (vectors, width)."""
        waveform = samples.numpy().reshape(*self.leading_axes, -1)
        (output,) = self.session.run([self.output], {self.input: waveform})
        return torch.from_numpy(output.reshape(-1, output.shape[-1])).float()

    def _centred_if_framewise(self) -> Centred | None:
        hops = max(PROBE_HOPS, round(2 / self.hop))
        added = frames_added(self._run, self.sample_rate, hops * self.hop_samples)
        if added not in (0, hops):
            raise UserError(
                f"{self.settings.pretrained} gives a frame about every "
                f"{self.hop * hops / added:.3g} s at {self.sample_rate} Hz. "
                "Set features.hop to its exact hop, and check features.sample_rate."
            )
        return Centred(self._run, self.hop_samples, self.sample_rate) if added else None

    def _output_name(self) -> str:
        names, wanted = [each.name for each in self.session.get_outputs()], self.settings.output
        likely = [name for name in names if "embed" in name.lower() or len(names) == 1]
        if wanted in names or (not wanted and len(likely) == 1):
            return wanted or likely[0]
        raise UserError(
            f"{self.settings.pretrained} has the outputs {some(names)}. "
            "Set features.output to the one that holds the embeddings."
        )

    def _session(self, provider: str) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.graph.tobytes(), options, [provider])


def _read(path: Path) -> Weights:
    """The graph as bytes, with any weights that lie in files beside it."""
    if not path.is_file():
        raise UserError(f"features.pretrained: {path}: no such file. Give its absolute path.")
    content = bytearray(onnx.load(path).SerializeToString())
    return Weights({}, {"graph": torch.frombuffer(content, dtype=torch.uint8)})
