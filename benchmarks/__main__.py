"""Time concordant beside its peers: python -m benchmarks [NAME_PART ...] [--via numpy torch]."""

import argparse
import pkgutil
import sys
from importlib import import_module

from . import cases
from .harness import INTERFACES, run

# The targets on a card are for torch. CuPy arrays may take this much longer.
CUPY_SLACK = 2


def selected(parts, on_gpu):
    for module in pkgutil.iter_modules(cases.__path__):
        for case in import_module(f"{cases.__name__}.{module.name}").CASES:
            if any(part in case.name for part in parts) and (on_gpu or not case.cuda_only):
                yield case


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["target/"], help="run names containing one")
    parser.add_argument("--via", nargs="+", choices=[*INTERFACES, "emulated"], default=["numpy"])
    parser.add_argument("--list", action="store_true", help="print the names and stop")
    parser.add_argument("--no-peers", action="store_true", help="time concordant alone")
    parser.add_argument("--profile", action="store_true", help="emulated costs by operation")
    args = parser.parse_args()
    if "emulated" in args.via and len(args.via) > 1:
        parser.error("--via emulated counts costs and takes no times, so it goes alone")
    chosen = list(selected(args.parts, on_gpu=bool({"cuda", "cupy", "emulated"} & set(args.via))))
    if args.list or not chosen:
        print("\n".join(case.name for case in chosen) or "No case has such a name.")
        return 0 if chosen else 1
    if args.via == ["emulated"]:
        from . import emulated

        return 1 if emulated.report(chosen, args.profile) else 0
    print("| Case | Via | Ours, ms | Fastest peer | Peer, ms | Ratio | Target | Peak, MiB |")
    print("|---|---|--:|---|--:|--:|---|--:|")
    missed = 0
    for case in chosen:
        for interface, ours, peer, theirs, peak in run(case, args.via, not args.no_peers):
            slack = CUPY_SLACK if interface == "cupy" else 1
            target = f"{case.target / slack:.3g}×" if case.target and peer else ""
            met = not (case.target and peer) or theirs / ours >= case.target / slack
            if case.target_ms:
                target, met = f"{case.target_ms * slack:g} ms", ours * 1e3 <= case.target_ms * slack
            missed += not met
            beside = f"{peer} | {theirs * 1e3:,.2f} | {theirs / ours:,.2f}×" if peer else " | | "
            print(
                f"| {case.name} | {interface} | {ours * 1e3:,.2f} | {beside} "
                f"| {target}{'' if met else ' MISSED'} | {peak / 2**20:,.0f} |",
                flush=True,
            )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
