"""Real processes under load are killed, frozen and restarted; then every promise is checked."""

import argparse
import gc
import math
import re
import secrets
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.chaos.checker import Violation
from tests.chaos.network.faults import ALL_FAULTS
from tests.chaos.network.run import Options
from tests.chaos.network.sandbox import missing_for_sandbox, run_in_sandbox
from tests.chaos.run import run_chaos

VIOLATIONS_SHOWN = 20
MAX_PAUSE_SECONDS = 15
say = partial(print, flush=True)


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--orders", type=int, default=1_000_000, help="at least this many")
    parser.add_argument(
        "--only",
        choices=["brokered", "embedded", "network"],
        help="by default the first two, embedded with a tenth of the faults and a twentieth of the "
        "orders. network puts each part on a host of its own, and needs root",
    )
    network = parser.add_argument_group("with --only network")
    network.add_argument("--rate", type=float, default=math.inf, help="orders a second, at most")
    network.add_argument("--minutes", type=float, default=math.inf, help="begin no fault later")
    network.add_argument("--match", default="", help='only such faults, as in "cut postgres"')
    options = parser.parse_args()
    options.repertoire = tuple(
        each for each in ALL_FAULTS if re.search(options.match, " ".join(each))
    )
    if not options.repertoire:
        parser.error(f"--match fits none of: {', '.join(map(' '.join, ALL_FAULTS))}")
    if options.only == "network" and (missing := missing_for_sandbox()):
        parser.error(f"the network form needs {', '.join(missing)}")
    return options


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it clears up
    gc.set_threshold(100_000)  # the history only grows
    sizes = {
        "brokered": (options.faults, options.orders),
        "embedded": (max(1, options.faults // 10), options.orders // 20),
    }
    if options.only:
        sizes = {options.only: (options.faults, options.orders)}
    passed = [run(mode, options, *size) for mode, size in sizes.items()]
    return 0 if all(passed) else 1


def run(mode, options, faults, orders):
    seed = options.seed
    directory = Path(tempfile.mkdtemp(prefix="flashsale-chaos-"))
    say(f"{mode}: seed {seed}, {faults} faults, at least {orders:,} orders, logs in {directory}")
    started = time.monotonic()
    if mode == "network":
        plan = Options(seed, faults, orders, options.repertoire, options.rate, options.minutes)
        report = run_in_sandbox(directory, plan)
        judge_pauses(report)
    else:
        report = run_chaos(
            directory, brokered=mode == "brokered", seed=seed, faults=faults, orders=orders, say=say
        )
    by_name = Counter({" ".join(fault): count for fault, count in report.faults.items()})
    say(f"{by_name.total()} faults: {listed(by_name)}")
    say(f"{report.outcomes.total():,} orders: {listed(report.outcomes)}")
    say(
        f"{report.results_seen:,} results seen, {report.amendments:,} amendments, "
        f"{report.retries:,} retries, {time.monotonic() - started:.0f} s"
    )
    for violation in report.violations[:VIOLATIONS_SHOWN]:
        say(f"{violation.kind.upper()}: {violation.detail}")
    if report.violations:
        say(f"FAILED: {listed(Counter(kind for kind, _ in report.violations))}. See {directory}\n")
    else:
        say("No violation.\n")
        shutil.rmtree(directory)
    return not report.violations


def judge_pauses(report):
    """Here and not in the tests, since it depends on the machine's speed."""
    for fault in sorted(report.faults):
        pauses = [seconds for *each, seconds in report.pauses if tuple(each) == fault]
        shown = f"{' '.join(fault)}: {', '.join(f'{seconds:.1f}' for seconds in pauses)} s"
        say(f"nothing decided after {shown}")
        if max(pauses) > MAX_PAUSE_SECONDS:
            report.violations.append(Violation("slow", shown))


def listed(counts):
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


if __name__ == "__main__":
    sys.exit(main())
