"""The counts as a picture: a row a class, with each site's days and hours, then the daily cycle."""

import warnings
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta, tzinfo
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from aedtk.review.counting.tally import HOUR, Hours, pooled

MOST_CLASSES, MOST_SITES = 10, 5
NOT_RECORDED = "#d9d9d9"
STYLE = {
    "text.parse_math": False,  # a label may hold dollar signs
    "svg.fonttype": "none",  # the viewer sets the text, in any script
    "svg.hashsalt": "aedtk",  # the same counts give the same file
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def save_plot(hours: Hours, zone: tzinfo, paths: Iterable[Path]) -> None:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(hours, zone)
        for path in paths:
            figure.savefig(path, dpi=130, metadata={"Date": None})
            figure.set_layout_engine("none")  # laying it out takes most of the time


def _figure(hours: Hours, zone: tzinfo) -> Figure:
    totals = {site: tally for (site, _), tally in pooled(hours, lambda _: 0).items()}
    events = sum((tally.events for tally in totals.values()), Counter[str]())
    classes = sorted(label for label, _ in events.most_common(MOST_CLASSES))
    sites = sorted(sorted(totals, key=lambda site: -totals[site].recorded)[:MOST_SITES])
    title = f"Events per recorded hour, in {zone}. Grey: not recorded."
    if (len(classes), len(sites)) != (len(events), len(totals)):
        title += f"\n{len(classes)} of {len(events)} classes, {len(sites)} of {len(totals)} sites"

    size = 3.2 * len(sites) + 4.2, 2.1 * len(classes) + 0.6
    figure = Figure(size, layout="constrained")
    figure.suptitle(title)
    days = [start.date() for site, start in hours if site in sites]
    for label, (*maps, cycle) in zip(
        classes, figure.subplots(len(classes), len(sites) + 1, squeeze=False), strict=True
    ):
        grids = [_rates(hours, site, label, min(days), max(days)) for site in sites]
        top = max(np.nanmax(grid) for grid in grids) or 1
        for axes, site, grid in zip(maps, sites, grids, strict=True):
            _draw_days(axes, grid, min(days), top)
            axes.set_title(f"{_short(label)} at {_short(site)}")
        maps[0].set_ylabel("hour")
        figure.colorbar(maps[-1].images[0], ax=maps[-1])
        _draw_cycle(cycle, hours, sites, label)
    return figure


def _rates(hours: Hours, site: str, label: str, first: date, last: date) -> np.ndarray:
    """(24, days), NaN where nothing was recorded."""
    sums = np.zeros((2, 24, (last - first).days + 1))
    for (own_site, start), tally in hours.items():
        if own_site == site:
            sums[:, start.hour, (start.date() - first).days] += tally.events[label], tally.recorded
    return HOUR * sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def _draw_days(axes: Axes, grid: np.ndarray, first: date, top: float) -> None:
    left, right = date2num([first, first + timedelta(grid.shape[1])]) - 0.5
    colours = matplotlib.colormaps["viridis"].with_extremes(bad=NOT_RECORDED)
    image = axes.imshow(grid, colours, aspect="auto", origin="lower", extent=(left, right, 0, 24))
    image.set(clim=(0, top), interpolation="none")
    axes.set_yticks(range(0, 25, 6))
    if grid.shape[1] < 5:  # the automatic ticks would be hours
        days = [first + timedelta(day) for day in range(grid.shape[1])]
        axes.set_xticks(date2num(days), [f"{day.day} {day:%b}" for day in days])
    else:
        axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))


def _draw_cycle(axes: Axes, hours: Hours, sites: list[str], label: str) -> None:
    sums = pooled(hours, lambda start: start.hour)
    for site in sites:
        tallies = [sums.get((site, hour)) for hour in range(24)]
        rates = [tally.per_hour(tally.events[label]) if tally else np.nan for tally in tallies]
        axes.plot(np.arange(24) + 0.5, rates, ".-", clip_on=False)
    axes.set(xlim=(0, 24), ylim=(0, None), xticks=range(0, 25, 6))
    axes.set_title(f"{_short(label)} by hour of the day")
    axes.legend(axes.lines, list(map(_short, sites)), frameon=False, fontsize=8)


def _short(text: str) -> str:
    return text if len(text) <= 22 else text[:21] + "…"
