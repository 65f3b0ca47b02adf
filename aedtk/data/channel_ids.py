"""Applying `prep-data --channel` to a data directory."""

from dataclasses import replace
from typing import TypeVar

from aedtk.data.audio import channel_count, check_channel
from aedtk.data.datadir import DataDir
from aedtk.errors import UserError, some

T = TypeVar("T")


def with_channel(data: DataDir, channel: str) -> DataDir:
    """`each` makes a recording of each channel, `ID-ch1` and so on, and keeps them in one group."""
    if channel.lower() == "each":
        return _each_channel(data)
    channel = check_channel(channel)
    if channel.isdecimal():
        lacking = [id_ for id_, path in data.audio.items() if channel_count(path) < int(channel)]
        if lacking:
            raise UserError(
                f"{len(lacking)} recordings have no channel {channel} ({some(lacking, 3)}). "
                "Give a lower --channel, or `each`."
            )
    return replace(data, channels={} if channel == "auto" else dict.fromkeys(data.audio, channel))


def _each_channel(data: DataDir) -> DataDir:
    origins, channels, groups = {}, {}, {}
    for id_, path in data.audio.items():
        count = 1 if data.channels.get(id_, "").isdecimal() else channel_count(path)
        if count == 1:
            origins[id_] = id_
            continue
        for number in range(1, count + 1):
            if (new := f"{id_}-ch{number}") in data.audio:
                raise UserError(
                    f"Channel {number} of {id_} would be named as {new} is. Rename one."
                )
            origins[new], channels[new], groups[new] = id_, str(number), data.groups.get(id_, id_)

    def spread(values: dict[str, T]) -> dict[str, T]:
        return {new: values[old] for new, old in origins.items() if old in values}

    return replace(
        data,
        audio=spread(data.audio),
        durations=spread(data.durations),
        events=data.events and spread(data.events),
        tags=data.tags and spread(data.tags),
        regions=data.regions and spread(data.regions),
        groups=spread(data.groups) | groups,
        channels=spread(data.channels) | channels,
    ).subset(origins, data.path)
