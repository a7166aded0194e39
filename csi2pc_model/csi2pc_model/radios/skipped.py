"""Puts the counts of skipped records into words."""

from collections import Counter

from csi2pc_model.radios.options import advised_option


def tally(skipped: Counter[str], most: int) -> str:
    """The commonest reasons. One that advises an option comes last, where an interface can add the option's name."""
    commonest = sorted(skipped.most_common(most), key=lambda item: bool(advised_option(item[0])))
    return "; ".join(f"{count:,} x {reason}" for reason, count in commonest)
