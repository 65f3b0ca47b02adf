"""The baseline head."""

from torch import nn

from aedtk.models.heads.head import Head


class LinearHead(nn.Linear, Head):
    """z = σ(W r + b): every class on its own."""

    capturable = True
