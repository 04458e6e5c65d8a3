"""A copy-number cohort along the genome: how often each place is gained or lost, and every sample."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from skregion._utils.parameters import check_choice, check_number
from skregion.cohort._sample_runs import CALL_THRESHOLD, SampleRuns
from skregion.genome import ProbesLike, ProbeTable, refuse_mixed_builds
from skregion.plot._display import BLUE, GREY, RED, Display, add_legend, as_label
from skregion.plot._genome_axis import GenomeAxis

_N_BINS = 1500
_COLORS = {"gain": RED, "loss": BLUE}
_SIGNS = {"gain": 1, "loss": -1}
# A probe reaches this many usual gaps towards the next, so a centromere stays empty.
_REACH_IN_GAPS = 50
_LABEL_INCHES, _CHARACTER_INCHES = 0.14, 0.062
_MOST_NAMED_SAMPLES, _MOST_CLUSTERED_SAMPLES = 25, 2000


class GenomeBins:
    """Equal bins across the plot, and the stretch of it that each probe of `runs` stands for."""

    def __init__(self, runs: SampleRuns) -> None:
        self.probes, columns = runs.track.probes, runs.track.columns
        codes, start, end = (
            self.probes.chrom_codes[columns],
            self.probes.position[columns],
            self.probes.end[columns],
        )
        self.axis = GenomeAxis.covering(self.probes.chromosomes, codes, start, end)
        left, right = self.axis.locate(codes, start) - 0.5, self.axis.locate(codes, end) + 0.5
        gaps = np.where(np.diff(codes) == 0, left[1:] - right[:-1], 0)
        reach = _REACH_IN_GAPS * np.median(gaps[gaps > 0]) if (gaps > 0).any() else 0
        right[:-1] += np.minimum(gaps / 2, reach)
        left[1:] -= np.minimum(gaps / 2, reach)
        self.left, self.right = np.maximum.accumulate(left), np.maximum.accumulate(right)
        self.edges = np.linspace(self.left[0], self.right[-1], _N_BINS + 1)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Return the largest value of the probes that touch each bin, so that no focal event is lost."""
        first = np.searchsorted(self.right, self.edges[:-1], "right")
        stop = np.searchsorted(self.left, self.edges[1:])
        bounds = np.column_stack([first, stop]).ravel()
        return np.where(stop > first, np.maximum.reduceat(np.append(values, 0), bounds)[::2], 0)

    def means(self, runs: SampleRuns) -> np.ndarray:
        """Return each sample's mean in each bin, by length; NaN where it has no value."""
        covered = np.append(0, np.cumsum(self.right - self.left))
        bounds = np.column_stack([self.left, self.right]).ravel()
        edges = np.interp(self.edges, bounds, np.repeat(covered, 2)[1:-1])
        means = np.empty((runs.n_samples, _N_BINS))
        for sample, (total, length) in enumerate(runs.integrate(self.right - self.left, edges)):
            means[sample] = total / np.where(length > 1e-3 * (self.edges[1] - self.edges[0]), length, np.nan)
        return means


class FrequencyDisplay(Display):
    """The share of samples with a gain (up) or a loss (down) along the genome, and the recurrent peaks.

    Make one with :meth:`from_cohort`.

    Attributes
    ----------
    frequencies : dict of str to ndarray of shape (n_bins,)
        For "gain" and "loss", the highest share in each bin, of the samples that have a value there.
    peaks : DataFrame or None
        Those that pass the false discovery rate.
    ax_, figure_
    """

    figsize = (10, 4.6)

    def __init__(
        self, runs: SampleRuns, peaks: pd.DataFrame | None, threshold: float, fdr: float, max_labels: int
    ) -> None:
        self._bins, self.max_labels = GenomeBins(runs), max_labels
        # Where most samples have no value, the few that do would draw a spike.
        n_seen = np.maximum(runs.count(~np.isnan(runs.value)), runs.n_samples / 4)
        self.frequencies = {
            kind: self._bins.highest(runs.count(sign * runs.value > threshold) / n_seen)
            for kind, sign in _SIGNS.items()
        }
        self.peaks = None if peaks is None else peaks[peaks["q_value"] <= fdr]
        if peaks is not None:
            refuse_mixed_builds(
                {"the cohort": runs.track.probes.build, "the peaks": peaks.attrs.get("build")}
            )

    @classmethod
    def from_cohort(
        cls,
        X: Any,
        peaks: pd.DataFrame | None = None,
        *,
        probes: ProbesLike | None = None,
        threshold: float = CALL_THRESHOLD,
        fdr: float = 0.05,
        max_labels: int = 12,
        ax: Axes | None = None,
    ) -> Self:
        """Plot how often each place is gained or lost.

        Parameters
        ----------
        X : Cohort, SampleRuns, or array-like of shape (n_samples, n_probes)
            Segmented log2 ratios, from `read_copy_number` or `SpaCC.segment`.
        peaks : DataFrame, optional
            From `recurrence_scan`. Focal peaks get a dot, and broad ones a bar. A focal peak is named by the
            column ``label`` if there is one, and otherwise by its place.
        probes : ProbeTable or DataFrame, optional
            Not needed for a Cohort that has its own.
        threshold : float, default=0.2
            A gain lies above this, and a loss below its negative.
        fdr : float, default=0.05
            Peaks with a larger q-value are not marked.
        max_labels : int, default=12
            The most focal gains, and the most focal losses, to name. The most significant come first.
        ax : matplotlib Axes, optional
        """
        check_number("threshold", threshold)
        check_number("fdr", fdr, 0, 1)
        check_number("max_labels", max_labels, integer=True)
        runs = SampleRuns.of(X, probes)
        runs.refuse_other_scales()
        return cls(runs, peaks, threshold, fdr, max_labels).plot(ax)

    def _draw(self, ax: Axes) -> None:
        for kind, shares in self.frequencies.items():
            ax.stairs(_SIGNS[kind] * shares, self._bins.edges, fill=True, color=_COLORS[kind], linewidth=0.4)
        ax.axhline(0, color="black", linewidth=0.5)
        self._bins.axis.label(ax, bands=True)
        top = max(0.1, *(shares.max() for shares in self.frequencies.values()))
        handles: list[Any] = [Patch(color=color) for color in _COLORS.values()]
        labels, limits = ["Gain", "Loss"], dict.fromkeys(_SIGNS, 1.05 * top)
        if self.peaks is not None and len(self.peaks):
            limits = self._mark_peaks(ax, self.peaks, top)
            handles += [
                Line2D([], [], color="black", **look) for look in ({"marker": ".", "ls": ""}, {"lw": 2.5})
            ]
            labels += ["Focal peak", "Broad peak"]
        step = 0.25 if top > 0.5 else 0.1 if top > 0.2 else 0.05
        n_ticks = int(1.01 * top / step)
        ticks = step * np.arange(-n_ticks, n_ticks + 1)
        ax.set_yticks(ticks, [f"{abs(tick):.0%}" for tick in ticks])
        ax.set(ylim=(-limits["loss"], limits["gain"]), ylabel="Samples")
        add_legend(ax, handles, labels)

    def _mark_peaks(self, ax: Axes, peaks: pd.DataFrame, top: float) -> dict[str, float]:
        """Draw the peaks, with their names in a row beyond the data; return how far each side reaches."""
        places = ProbeTable(peaks["chrom"], (peaks["peak_start"] + peaks["peak_end"]) // 2)
        codes = places.karyotype.codes_in(self._bins.probes.karyotype)[places.chrom_codes]
        names = [
            f"{chrom.removeprefix('chr')}: {bp / 1e6:.1f} Mb"
            for chrom, bp in zip(places.chrom, places.position, strict=True)
        ]
        given = peaks["label"].fillna("") if "label" in peaks else [""] * len(peaks)
        peaks = peaks.assign(
            x=self._bins.axis.locate(codes, places.position),
            left=self._bins.axis.locate(codes, peaks["start"].to_numpy()),
            right=self._bins.axis.locate(codes, peaks["end"].to_numpy()),
            label=[as_label(label or name) for label, name in zip(given, names, strict=True)],
        )[np.isin(codes, self._bins.axis.present)]
        (low, high), (width, height) = ax.get_xlim(), np.divide(ax.bbox.size, ax.figure.dpi)
        room = {}
        for kind, sign in _SIGNS.items():
            own, color = peaks[peaks["kind"] == kind], _COLORS[kind]
            broad, focal = own[own["scale"] == "broad"], own[own["scale"] == "focal"]
            ax.hlines(np.full(len(broad), sign * 1.06 * top), broad["left"], broad["right"], color, lw=2.5)
            ax.plot(focal["x"], sign * focal["frequency"], ".", color="black", markersize=3.5)
            named = focal.nsmallest(min(self.max_labels, int(width / _LABEL_INCHES)), "p_value").sort_values(
                "x"
            )
            spots = _spread_out(named["x"].to_numpy(), (high - low) * _LABEL_INCHES / width, low, high)
            for peak, spot in zip(named.itertuples(), spots, strict=True):
                heights = sign * np.array([peak.frequency, 1.1 * top, 1.18 * top])
                ax.plot([peak.x, peak.x, spot], heights, color=GREY, linewidth=0.4)
                look: dict[str, Any] = {"ha": "center", "va": "bottom" if sign > 0 else "top", "rotation": 90}
                ax.text(spot, sign * 1.2 * top, peak.label, fontsize=7, color=color, **look)
            room[kind] = min(max(map(len, named["label"]), default=0) * _CHARACTER_INCHES / height, 0.3)
        whole = 2.4 * top / (1 - sum(room.values()))
        return {kind: 1.2 * top + share * whole for kind, share in room.items()}


def _spread_out(x: np.ndarray, gap: float, low: float, high: float) -> np.ndarray:
    """Move ascending `x` as little as will put `gap` between neighbours, within the limits."""
    shifted = x - gap * np.arange(len(x))
    level = (np.maximum.accumulate(shifted) + np.minimum.accumulate(shifted[::-1])[::-1]) / 2
    return np.clip(level, low + gap / 2, high - gap * (len(x) - 0.5)) + gap * np.arange(len(x))


class CopyNumberDisplay(Display):
    """Every sample's log2 ratios along the genome: gains red, losses blue, and no value grey.

    Make one with :meth:`from_cohort`.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_bins)
        Each sample's mean in each bin, in the order of the cohort.
    order : ndarray of shape (n_samples,)
        The rows of the cohort, from top to bottom.
    ax_, figure_
    """

    figsize = (10, 5)

    def __init__(self, runs: SampleRuns, order: str, limit: float) -> None:
        self._bins, self.sample_ids, self.limit = GenomeBins(runs), runs.sample_ids, limit
        self.values = self._bins.means(runs)
        self.order = np.arange(runs.n_samples)
        if order == "similarity" and runs.n_samples > 2:
            self.order = _by_similarity(np.nan_to_num(self.values[:, ::5]).clip(-limit, limit))

    @classmethod
    def from_cohort(
        cls,
        X: Any,
        *,
        probes: ProbesLike | None = None,
        order: str = "similarity",
        limit: float = 1.0,
        ax: Axes | None = None,
    ) -> Self:
        """Plot all samples as a heat map.

        Parameters
        ----------
        X : Cohort, SampleRuns, or array-like of shape (n_samples, n_probes)
            Log2 ratios, best segmented, as from `read_copy_number` or `SpaCC.segment`.
        probes : ProbeTable or DataFrame, optional
            Not needed for a Cohort that has its own.
        order : {"similarity", "given"}, default="similarity"
            Whether to put similar samples side by side.
        limit : float, default=1.0
            The log2 ratio at which the colours are full.
        ax : matplotlib Axes, optional
        """
        check_choice("order", order, ("similarity", "given"))
        check_number("limit", limit, 0.01)
        runs = SampleRuns.of(X, probes)
        runs.refuse_other_scales()
        return cls(runs, order, limit).plot(ax)

    def _draw(self, ax: Axes) -> None:
        axis, edges, n_samples = self._bins.axis, self._bins.edges, len(self.values)
        image = ax.imshow(
            self.values[self.order],
            aspect="auto",
            interpolation="nearest" if n_samples <= 400 else "antialiased",
            extent=(edges[0], edges[-1], n_samples - 0.5, -0.5),
            cmap="RdBu_r",
            norm=CenteredNorm(0, self.limit),
        )
        ax.set_facecolor("#d9dce1")
        ax.figure.colorbar(image, ax=ax, label="Log2 ratio", fraction=0.03, pad=0.015, extend="both")
        axis.label(ax)
        ax.set_xlim(edges[0], edges[-1])
        ax.vlines((axis.left[1:] + axis.right[:-1]) / 2, -0.5, n_samples - 0.5, GREY, linewidth=0.5)
        if self.sample_ids is not None and n_samples <= _MOST_NAMED_SAMPLES:
            ax.set_yticks(range(n_samples), map(as_label, self.sample_ids[self.order]), fontsize="x-small")
        else:
            ax.set(yticks=[], ylabel=f"{n_samples:,} samples")


def _by_similarity(profiles: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import leaves_list, linkage  # A scan's report need not wait for it.

    if len(profiles) <= _MOST_CLUSTERED_SAMPLES:
        return leaves_list(linkage(profiles, "ward"))
    centred = profiles - profiles.mean(axis=0)  # Clustering would grow with the square of the samples.
    return np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
