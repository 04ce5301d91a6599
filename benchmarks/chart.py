"""Draws each case's speed as a multiple of its fastest peer's, from `--json` results."""

import argparse
import json
import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.learners import LEARNERS

PEERS = {learner.name for learner in LEARNERS[1:]} | {"TL2cgen", "shap", "SciPy"}
FASTER, SLOWER = "#0072b2", "#d55e00"


def speedups(cases):
    """(ratio, case, peer) for each timed case that has a peer."""
    for case in cases:
        times = {
            name: each["value"] for name, each in case["results"].items() if each["unit"] == "s"
        }
        if peers := PEERS & set(times):
            peer = min(peers, key=times.get)
            yield times[peer] / times["billhook"], case["name"], peer


def draw(rows, machine):
    ratios, names, peers = zip(*sorted(rows), strict=True)
    figure = Figure(figsize=(8, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours, height=0.7)
    for row, (ratio, peer) in enumerate(zip(ratios, peers, strict=True)):
        label, place = f"{ratio:.1f}\N{MULTIPLICATION SIGN} {peer}", (max(ratio, 1), row)
        axes.annotate(label, place, (4, 0), textcoords="offset points", va="center", fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(min(*ratios, 1) * 0.9, max(ratios) * 2.5), ylim=(-0.7, len(rows) - 0.3))
    axes.set_xlabel(f"Fastest peer's time ÷ billhook's\n{machine['cpu']}, {machine['cores']} cores")
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    parser.add_argument("--filter", default="", help="draw only the cases whose name matches")
    arguments = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in arguments.results]
    cases = [case for report in reports for case in report["cases"]]
    rows = list(speedups(case for case in cases if re.search(arguments.filter, case["name"])))
    with mpl.rc_context({"svg.fonttype": "none"}):
        draw(rows, reports[0]["machine"]).savefig(arguments.output, dpi=130)


if __name__ == "__main__":
    main()
