"""Times billhook beside its peers, and prints each ratio against its target, worst first."""

import argparse
import importlib.metadata
import json
import platform
import re
import shutil
import sys
import time
import traceback
from pathlib import Path

from benchmarks.jobs import Contest
from benchmarks.learners import CORES, LEARNERS, Rpart
from benchmarks.suites import SUITES, Source

PACKAGES = {"billhook", "scikit-learn", "scikit-learn-intelex", "ydf", "xgboost-cpu", "lightgbm"}
PACKAGES |= {"fastforest", "tl2cgen", "shap", "numpy"}


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:12}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["tree"], help="see below; `all` is all but huge")
    add("--filter", default="", help="run only the cases whose name matches this pattern")
    add("--peers", default="", help="fit only the peers whose name matches this pattern")
    add("--data", type=Path, help="a folder of Parquet tables, each with a column `target`")
    add("--scale", type=float, default=1.0, help="multiplies every table's rows")
    add("--rscript", default=shutil.which("Rscript"), help="R, for rpart")
    add("--no-compile", action="store_true", help="leave out TL2cgen, whose compiling is slow")
    add("--json", type=Path, help="write the results here")
    arguments = parser.parse_args()
    if "all" in arguments.suites:
        arguments.suites = [name for name in SUITES if name != "huge" or name in arguments.suites]
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    return arguments


def describe_machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    installed = {
        each.name.replace("_", "-"): each.version for each in importlib.metadata.distributions()
    }
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": CORES,
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in sorted(PACKAGES & set(installed))},
    }


def show(result):
    value, unit = result.value, result.unit
    prefixes = [(1e-6, "µ"), (1e-3, "m"), (1, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")]
    factor, prefix = max([prefixes[0]] + [each for each in prefixes if each[0] <= value])
    leaves = "" if result.leaves is None else f"{result.leaves:,} leaves"
    score = "" if result.score is None else f"score {result.score:.4f}"
    return f"{value / factor:8.2f} {prefix + unit:2} {leaves:>17}  {score}".rstrip()


def run(name, case):
    start = time.perf_counter()
    results = case.run()
    print(f"\n{name} (took {time.perf_counter() - start:.0f} s)")
    for contender, result in results.items():
        print(f"  {contender:24}{show(result)}", flush=True)
    # Two targets can come down to one peer, and then the stricter stands.
    verdicts = {}
    for verdict in filter(None, (target.judge(results) for target in case.targets)):
        rivals = verdicts.get(verdict["peer"], verdict), verdict
        verdicts[verdict["peer"]] = min(rivals, key=lambda each: each["margin"])
    results = {contender: result._asdict() for contender, result in results.items()}
    return {"name": name, "results": results, "verdicts": list(verdicts.values())}


def summarise(records):
    rows = [(verdict, record["name"]) for record in records for verdict in record["verdicts"]]
    print(f"\n{'ratio':>9}  {'target':19}{'against':24}case")
    for verdict, name in sorted(rows, key=lambda row: row[0]["margin"]):
        wanted = f"{verdict['wanted']:13}{'MISS' if verdict['margin'] < 1 else '':6}"
        print(f"{verdict['ratio']:9.2f}  {wanted}{verdict['peer']:24}{name}")


def main():
    arguments = parse_arguments()
    Contest.compiles &= not arguments.no_compile
    Rpart.rscript = arguments.rscript
    LEARNERS[1:] = [peer for peer in LEARNERS[1:] if re.search(arguments.peers, peer.name)]
    source, records, failed = Source(arguments.scale, arguments.data), [], []
    report = {"machine": describe_machine(), "scale": arguments.scale, "cases": records}
    print(json.dumps(report["machine"]))
    for suite in arguments.suites:
        for case in SUITES[suite](source):
            name = f"{suite}: {case.name}"
            if not re.search(arguments.filter, name):
                continue
            try:
                records.append(run(name, case))
            except Exception:  # One failure should not cost a long run its other figures.
                traceback.print_exc()
                failed.append(name)
            if arguments.json:
                arguments.json.write_text(json.dumps(report, indent=1, default=int) + "\n")
    summarise(records)
    sys.exit(f"These cases failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
