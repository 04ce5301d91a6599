"""The refits as shots at a target.

A refit's errors on n test rows are a point in n dimensions. The picture keeps two distances
exactly: the group's centre lies √bias from the bull, and the shots' mean squared distance from that
centre is their mean loss against the main prediction (the variance, under squared loss). The
group's shape is that of the refits' first two principal components.
"""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from billhook.decomposition.terms import losses, main_prediction
from billhook.plot.style import BLUE, GREY, INK, VERMILION, axes_or_new

if TYPE_CHECKING:
    from billhook.decomposition.results import BiasVariance

# No direction means anything, so the bias always points up and to the right.
_BIAS_DIRECTION = np.array([0.8, 0.6])


def draw_bullseye(result: "BiasVariance", ax: Axes | None, radius: float | None) -> Axes:
    if radius is not None and not 0 < radius < np.inf:
        raise ValueError(f"radius must be a positive number, not {radius!r}")
    centre = np.sqrt(result.bias) * _BIAS_DIRECTION
    shots = centre + _scatter(result)
    ax = axes_or_new(ax, (4.4, 4.8))
    misses = np.linalg.norm(shots, axis=1)
    rim = _draw_rings(ax, radius or 1.05 * misses.max() or 1.0)
    x, y = shots[misses <= rim].T
    ax.scatter(x, y, s=18, color=VERMILION, alpha=0.65, linewidths=0, zorder=3, label="refit")
    if (wide := misses > rim).any():
        x, y = shots[wide].T * rim / misses[wide]
        ax.scatter(x, y, s=18, facecolor="white", edgecolor=VERMILION, zorder=3, label="beyond")
    ax.plot([0, centre[0]], [0, centre[1]], color=BLUE, linewidth=2, zorder=4)
    ax.plot(
        *centre, "s", color=BLUE, markeredgecolor="white", markersize=8, zorder=5, label="centre"
    )
    terms = (f"{label} {getattr(result, at):.3g}" for at, label in result._term_labels().items())
    ax.set_xlabel("\n".join(terms))
    ax.legend(
        loc="upper left",
        bbox_to_anchor=(-0.03, 0.1),
        frameon=False,
        fontsize="small",
        handletextpad=0.1,
    )
    return ax


def _draw_rings(ax: Axes, radius: float) -> float:
    """Draws the target, and gives the radius of its rim."""
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(0, radius))
    rings = ticks[ticks > 0]
    for ring in rings:
        ax.add_patch(Circle((0, 0), ring, facecolor=(GREY, 0.07), edgecolor=(GREY, 0.6), lw=0.7))
        label = (0, -ring), (0, 2)
        ax.annotate(f"{ring:g}", *label, textcoords="offset points", ha="center", size=8, c=INK)
    ax.plot(0, 0, "+", color=INK, markersize=11, markeredgewidth=1.5, zorder=6, label="target")
    limits = -1.02 * rings[-1], 1.02 * rings[-1]
    ax.set(xlim=limits, ylim=limits, xticks=[], yticks=[], aspect="equal", frame_on=False)
    return float(rings[-1])


def _scatter(result: "BiasVariance") -> NDArray[np.float64]:
    """Refits x 2: each one's place about the group's centre."""
    refits, loss = result._coded, result.loss_name
    main = main_prediction(refits, loss)
    if loss == "squared_error":
        products = (refits - main) @ (refits - main).T
    else:
        # Agreement is the inner product of one-hot predictions.
        products = np.array([(refits == refit).sum(axis=1) for refit in refits], dtype=np.float64)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    sizes, directions = np.linalg.eigh(products)
    places: NDArray[np.float64] = directions[:, -2:] * np.sqrt(sizes[-2:].clip(0))
    drawn = (places**2).sum(axis=1).mean()
    return places * np.sqrt(losses(refits, main, loss).mean() / drawn) if drawn > 0 else places
