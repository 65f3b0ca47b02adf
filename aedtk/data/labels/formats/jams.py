"""JAMS files, such as Scaper's. Each annotation is a tier, named after its namespace."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from aedtk.data.labels.entries import Entry, collect_tiers
from aedtk.data.labels.formats.json_records import text_of
from aedtk.data.labels.source import Source
from aedtk.data.labels.types import Labels


def read(source: Source, document: Any) -> Labels | None:
    if not isinstance(document, dict) or not {"annotations", "file_metadata"} <= document.keys():
        return None
    with source.parsing("JAMS"):
        entries = [Entry(1), *_observations(document["annotations"])]
    return collect_tiers(source, entries)


def _observations(annotations: list[dict[str, Any]]) -> Iterator[Entry]:
    seen: Counter[str] = Counter()
    for annotation in annotations:
        namespace, observations = str(annotation["namespace"]), annotation["data"]
        seen[namespace] += 1
        tier = namespace if seen[namespace] == 1 else f"{namespace}.{seen[namespace]}"
        if isinstance(observations, dict):  # the dense form has a list for each field
            rows = zip(*observations.values(), strict=True)
            observations = [dict(zip(observations, row, strict=True)) for row in rows]
        for number, observation in enumerate(observations, 1):
            value, confidence = observation["value"], observation.get("confidence")
            if isinstance(value, dict):
                if value.get("role") == "background":
                    continue
                value = value.get("label")
            yield Entry(
                number,
                onset=text_of(observation["time"]),
                offset=text_of(observation["duration"]),
                label=text_of(value),
                confidence="" if confidence == 1 else text_of(confidence),
                offset_is_duration=True,
                tier=tier,
            )
