"""Leaving out whatever lies where the reference's labels are not complete."""

import numpy as np

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Events, Regions, Tags
from aedtk.scoring.spans import EventTable, class_names, event_table

EDGE_SECONDS = 0.05


class Mask:
    """Regions as tables. Those for every class are held once, however many classes there are."""

    def __init__(self, regions: Regions, ids: list[str], classes: list[str]) -> None:
        self.classes = len(classes)
        table = event_table(regions, ids, [*classes, ""])
        self.regions = table._replace(offset=np.minimum(table.offset, MAX_SECONDS))

    def regions_of(self, label: int) -> EventTable:
        return self.regions.take(np.isin(self.regions.label, (label, self.classes)))

    def counted(self, events: EventTable) -> np.ndarray:
        """The indices of the events whose centre lies in a region of their class."""
        centres = (events.onset + events.offset) / 2
        return np.unique(self.touching(events._replace(onset=centres, offset=centres))[0])

    def clip(self, events: EventTable) -> EventTable:
        """The parts of the events that lie in a region of their class. Parts may overlap."""
        return self.parts(events)[1]

    def parts(self, events: EventTable) -> tuple[np.ndarray, EventTable]:
        """What `clip` gives, and the index of each part's event."""
        event, regions = self.touching(events)
        parts = events.take(event).cut_to(regions)
        inside = (parts.length > 0) | (events.length[event] == 0)
        return event[inside], parts.take(inside)

    def touching(self, events: EventTable) -> tuple[np.ndarray, EventTable]:
        """For each pair of an event and a region of its class, the index and the region."""
        for_all = self.regions.label == self.classes
        shared, own = self.regions.take(for_all), self.regions.take(~for_all)
        event, region = events.touching(shared)
        own_event, own_region = events.classes_apart(self.classes).touching(
            own.classes_apart(self.classes)
        )
        return np.r_[event, own_event], shared.take(region).join(own.take(own_region))


def counted_events(events: Events, regions: Regions | None) -> Events:
    """The events whose centre lies in a region of their class."""
    if regions is None:
        return events
    ids, classes = list(events), class_names(events)
    listed = [(id_, event) for id_ in ids for event in events[id_]]
    kept: Events = {id_: [] for id_ in ids}
    for index in Mask(regions, ids, classes).counted(event_table(events, ids, classes)):
        id_, event = listed[index]
        kept[id_].append(event)
    return kept


def labelled_throughout(regions: Regions, durations: dict[str, float] | None) -> Tags:
    """For each recording, the labels of the regions that span it."""

    def spans(id_: str, onset: float, offset: float) -> bool:
        return onset <= EDGE_SECONDS and offset + EDGE_SECONDS >= (durations or {}).get(id_, 0)

    return {id_: [r.label for r in own if spans(id_, *r[:2])] for id_, own in regions.items()}
