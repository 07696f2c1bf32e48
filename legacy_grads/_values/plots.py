"""Figures of gradient norms. matplotlib is an extra, and is imported late."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..errors import StackError
from .framework_types import PlotAxes

_MOST_LABELS = 60


def _axes(ax: PlotAxes, rows: int) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise StackError("Plotting needs matplotlib. Install it with: pip install matplotlib") from None
    return ax or pyplot.subplots(figsize=(8, 1.2 + 0.25 * rows), constrained_layout=True)[1]


def bar_figure(by_key: Mapping[str, float], of: str, ax: PlotAxes) -> Any:
    ax = _axes(ax, len(by_key))
    norms = np.array(list(by_key.values()))
    drawn = np.isfinite(norms) & (norms > 0)
    ax.barh(range(len(norms)), np.where(drawn, norms, 0), log=bool(drawn.any()))
    ax.set_yticks(range(len(norms)))
    ax.set_yticklabels([key if ok else f"{key} ({norm:g})" for key, norm, ok in zip(by_key, norms, drawn)])
    ax.invert_yaxis()
    ax.set_xlabel(f"L2 norm of the {of}'s gradient")
    return ax.figure


def flow_figure(keys: Sequence[str], steps: Sequence[int], norms: ndarray, unit: str, ax: PlotAxes) -> Any:
    """A row for each key, and a column for each step. Zeros and NaN, which a log scale lacks, get marks."""
    ax = _axes(ax, min(len(keys), _MOST_LABELS) + 2)
    from matplotlib.colors import LogNorm

    drawn = np.isfinite(norms) & (norms > 0)
    least, most = (norms[drawn].min(), norms[drawn].max()) if drawn.any() else (1.0, 1.0)
    scale = LogNorm(least, max(most, 2 * least))
    image = ax.imshow(np.ma.array(norms, mask=~drawn), norm=scale, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="L2 norm of the gradient")
    for label, marker, cells in (("zero", "o", norms == 0), ("NaN or infinite", "x", ~np.isfinite(norms))):
        if cells.any():
            ax.scatter(*np.nonzero(cells)[::-1], marker=marker, color="crimson", s=16, label=label)
            ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=2, frameon=False)
    rows, columns = range(0, len(keys), -(-len(keys) // _MOST_LABELS)), range(0, len(steps), -(-len(steps) // 12))
    ax.set_yticks(rows)
    ax.set_yticklabels([keys[row].replace("$", r"\$") for row in rows])
    ax.set_xticks(columns)
    ax.set_xticklabels([str(steps[column]) for column in columns])
    ax.set_xlabel(unit)
    return ax.figure
