"""The last layers of a pretrained front end, trained together with the encoder."""

from torch import Tensor, nn

from aedtk.config.schema import Architecture
from aedtk.models.encoders.encoder import Encoder, ParameterGroups


class FineTuned(Encoder):
    def __init__(self, settings: Architecture, pretrained: nn.Module, encoder: Encoder) -> None:
        super().__init__(settings)
        self.pretrained, self.encoder = pretrained, encoder
        self.stride, self.width = encoder.stride, encoder.width

    def forward(self, features: Tensor) -> Tensor:
        return self.encoder(self.pretrained(features))

    def parameter_groups(self) -> ParameterGroups:
        hidden, pretrained = self.encoder.parameter_groups()
        return ParameterGroups(hidden, [*self.pretrained.parameters(), *pretrained])
