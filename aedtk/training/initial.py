"""Starting from an existing model, which may have other classes."""

from pathlib import Path

import torch
from torch import Tensor

from aedtk.config.draft import Draft
from aedtk.errors import UserError, some
from aedtk.models.heads.chain import ChainHead
from aedtk.models.network import Network

FREE_KEYS = {"task", "edges", "window"}  # of the model section: the weights don't depend on them
BY_CLASS = ("head.weight", "head.bias", "head.shortcut.", "edges.onsets.", "edges.offsets.")


def inherit_settings(draft: Draft, source: Network, classes: list[str], path: Path) -> None:
    """Whatever the config leaves open about the front end and the network follows the source."""
    sections = source.plan.model_dump(include={"features", "model", "chain"})
    sections["model"] = {k: v for k, v in sections["model"].items() if k not in FREE_KEYS}
    order = sections["chain"].pop("order")
    if draft.get("model.head", source.plan.model.head) != source.plan.model.head:
        del sections["chain"], sections["model"]["head_options"]
    elif isinstance(order, list):  # new classes come last, so the known ones' steps stay the same
        known = [name for name in order if name in classes]
        sections["chain"]["order"] = known + [name for name in classes if name not in known]
    reason = "That of the model that training starts from"
    for name, section in sections.items():
        for key, value in section.items():
            if draft.choose(f"{name}.{key}", value, reason) != value and name == "features":
                raise UserError(
                    f"{path} has another front end. Leave features.{key} out of the config."
                )
    if source.plan.model.relative_level and not source.tagging:  # its levels span a window
        draft.choose("model.window", source.plan.model.window, reason)


@torch.no_grad()
def inherit_weights(network: Network, source: Network, path: Path) -> list[str]:
    """Copy the normalisation, the encoder, and what the head knows. Returns the known classes."""
    wanted, offered = (n.encoder.state_dict() for n in (network, source))
    shapes = [{(name, value.shape) for name, value in part.items()} for part in (wanted, offered)]
    if different := sorted({name for name, _ in shapes[0] ^ shapes[1]}):
        raise UserError(
            f"{path} has another encoder than the config ({some(different, 3)} differ). "
            "Leave the model section out of the config."
        )
    network.encoder.load_state_dict(offered)
    network.mean.copy_(source.mean)
    network.scale.copy_(source.scale)

    known = [name for name in network.classes if name in source.classes]
    rows, source_rows = ([n.classes.index(name) for name in known] for n in (network, source))
    same_head = bool(known) and _head_layout(network) == _head_layout(source)
    theirs = source.state_dict()
    for name, tensor in network.state_dict().items():
        if name not in theirs or not name.startswith(
            ("edges.", "head.") if same_head else "edges."
        ):
            continue
        if name.startswith(BY_CLASS):
            tensor[rows] = theirs[name][source_rows]
        elif name == "head.cell.weight_ih":
            _copy_chain_inputs(tensor, theirs[name], network, source)
        elif name == "head.links":
            _copy_links(tensor, theirs[name], network, source)
        else:
            tensor.copy_(theirs[name])
    return known if same_head else []


def _copy_chain_inputs(weight: Tensor, theirs: Tensor, network: Network, source: Network) -> None:
    """The columns for r, then one for each step's class. A new class starts with no say."""
    width = network.encoder.width
    weight.zero_()
    weight[:, :width] = theirs[:, :width]
    if isinstance(network.head, ChainHead) and network.head.reads_labels:
        steps = {name: step for step, name in enumerate(source.plan.chain.order)}
        for step, name in enumerate(network.plan.chain.order):
            if name in steps:
                weight[:, width + step] = theirs[:, width + steps[name]]


def _copy_links(links: Tensor, theirs: Tensor, network: Network, source: Network) -> None:
    """Rows and columns are steps."""
    orders = network.plan.chain.order, source.plan.chain.order
    known = [name for name in orders[0] if name in orders[1]]
    steps, source_steps = (torch.tensor([order.index(name) for name in known]) for order in orders)
    links[steps[:, None], steps] = theirs[source_steps[:, None], source_steps]


def _head_layout(network: Network) -> tuple[object, ...]:
    """What two heads must share for one to inherit from the other."""
    model, chain = network.plan.model, network.plan.chain
    if model.uses_chain_section:
        return model.head, chain.units, chain.shortcut
    if model.head == "linear":
        return (model.head,)
    return model.head, model.head_options, network.classes  # a plug-in's rows can't be told apart
