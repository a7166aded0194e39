"""How often the motion detector misses and invents motion on takes of your own, and how soon it reacts.

    ./run python benchmarks/motion.py --quiet TAKE... --moving TAKE... [--thin 1 2 4]

Something moves throughout each moving take, and nothing in a quiet one. `--thin N` keeps each receiver's every Nth
packet. For the reaction, each moving take's second half is put after and before the quiet take at the same place in
its list, so give both in the same order of radios.
"""

import argparse
from collections import Counter
from pathlib import Path

from csi2pc_model import Packet, read_csi
from csi2pc_model.csi.motion import MotionDetector

SEAM_NS = 10_000_000


def thinned(packets: list[Packet], step: int) -> list[Packet]:
    counts, kept = Counter(), []
    for packet in packets:
        if counts[packet.receiver] % step == 0:
            kept.append(packet)
        counts[packet.receiver] += 1
    return kept


def wrong_shares(takes: list[list[Packet]], is_moving: bool) -> str:
    wrong, judged = [], []
    for packets in takes:
        detector = MotionDetector()
        detector.push(packets)
        if detector.judged:
            wrong.append(detector.judged - detector.moved if is_moving else detector.moved)
            judged.append(detector.judged)
    if not judged:
        return "not judged"
    worst = max(count / total for count, total in zip(wrong, judged, strict=True))
    return f"{sum(wrong) / sum(judged):.1%} (worst of {len(judged)}: {worst:.1%})"


def reaction_s(first: list[Packet], second: list[Packet], is_moving: bool) -> float:
    """From the seam to the first verdict that suits the second take. Infinite if none does."""
    seam_ns = first[-1].stamp_ns + SEAM_NS
    detector = MotionDetector()
    detector.push(first)
    verdicts = detector.push(p._replace(stamp_ns=p.stamp_ns - second[0].stamp_ns + seam_ns) for p in second)
    return next(((each.stamp_ns - seam_ns) / 1e9 for each in verdicts if each.moving is is_moving), float("inf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quiet", nargs="+", type=Path, required=True)
    parser.add_argument("--moving", nargs="+", type=Path, required=True)
    parser.add_argument("--thin", nargs="+", type=int, default=[1])
    options = parser.parse_args()
    whole = [[list(read_csi(path)) for path in paths] for paths in (options.quiet, options.moving)]
    print("| Packets kept | Missed | Invented | Notices a start (s) | Notices a stop (s) |\n|---|---|---|---|---|")
    for step in options.thin:
        quiet, moving = ([thinned(packets, step) for packets in takes] for takes in whole)
        pairs = [(still, busy[len(busy) // 2 :]) for still, busy in zip(quiet, moving, strict=False)]
        starts = [reaction_s(still, busy, True) for still, busy in pairs]
        stops = [reaction_s(busy, still, False) for still, busy in pairs]
        cells = [f"1 in {step}", wrong_shares(moving, True), wrong_shares(quiet, False)]
        cells += [f"{min(times):.1f} to {max(times):.1f}" for times in (starts, stops)]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
