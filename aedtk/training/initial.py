"""Starting from an existing model, which may have other classes."""

from pathlib import Path

from aedtk.config.schema import Config
from aedtk.errors import UserError, some
from aedtk.models.network import Network


def inherit_settings(config: Config, source: Network, classes: list[str], path: Path) -> Config:
    """A copy of `config` whose derived settings are those that the source's weights need."""
    if source.config.features != config.features:
        raise UserError(
            f"{path} was trained on another front end. Use the features section of its config."
        )
    config = config.model_copy(deep=True)
    for key in ("bands", "time_pool", "gru_units"):
        if getattr(config.model, key) == "auto":
            setattr(config.model, key, getattr(source.config.model, key))
    same_head = (source.classes, source.config.model.head) == (classes, config.model.head)
    if same_head and "order" not in config.chain.model_fields_set:
        config.chain.order = source.config.chain.order
    return config


def inherit_weights(network: Network, source: Network, path: Path) -> bool:
    """Copy the normalisation and the encoder, and the head if it means the same. Says if it did."""
    wanted, offered = (n.encoder.state_dict() for n in (network, source))
    shapes = [{(name, value.shape) for name, value in part.items()} for part in (wanted, offered)]
    if different := sorted({name for name, _ in shapes[0] ^ shapes[1]}):
        raise UserError(
            f"{path} has another encoder than the config ({some(different, 3)} differ). "
            "Use the model section of its config."
        )
    network.encoder.load_state_dict(offered)
    network.mean.copy_(source.mean)
    network.scale.copy_(source.scale)
    if same_head := _head_layout(network) == _head_layout(source):
        network.head.load_state_dict(source.head.state_dict())
    return same_head


def _head_layout(network: Network) -> tuple[object, ...]:
    head, chain = network.config.model.head, network.config.chain
    details = () if head == "linear" else (chain.order, chain.units, chain.shortcut)
    return network.classes, head, *details
