"""Recordings as the `fast` network learns from them: the echo in each slot, and the people at each token."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.dataset.pairs import READ_AT_ONCE_NS, Pairs
from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.disk import Disk
from csi2pc_model.presets.fast.echo import Echo, EchoReader, Tokeniser
from csi2pc_model.presets.fast.labels import label_tokens
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.reporting import progress
from csi2pc_model.runtime.runner import Array

GAP_NS = 3_000_000_000  # without truth, which ends a stretch
LEAD_IN_NS = 5_000_000_000  # of CSI from before a stretch's first truth


class Stretch(NamedTuple):
    """An unbroken part of a recording."""

    site: int
    echo: Echo  # (receiver, direction, slot)
    mismatch: Array  # (token, receiver)
    known: NDArray[np.bool_]  # (token,): whether the teacher spoke of it
    people: NDArray[np.void]  # (token, lane), of LABEL


def _spans(pairs: Pairs) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch."""
    stamps = pairs.stamps[0]
    for ends in np.split(pairs.ends, np.flatnonzero(np.diff(pairs.ends) > GAP_NS) + 1):
        yield int(stamps[stamps.searchsorted(ends[0] - LEAD_IN_NS)]), int(ends[-1])


def _read(pairs: Pairs, site: Site, span: tuple[int, int], settings: FastSettings) -> Iterator[tuple[int, Echo, Array]]:
    """Each token's stamp, echo and mismatch, just as a running model gets them."""
    tokeniser, reader = Tokeniser(settings), EchoReader(site, pairs.streams, settings)
    for read_ns in range(span[0] - 1, span[1], READ_AT_ONCE_NS):
        until_ns = min(read_ns + READ_AT_ONCE_NS, span[1])
        for token in tokeniser.tokens(pairs.window(until_ns, (until_ns - read_ns) / 1e9), until_ns):
            yield token.stamp_ns, *reader.read(token)


def read_stretches(
    recordings: Sequence[tuple[Pairs, int]], sites: Sequence[Site], settings: FastSettings
) -> list[Stretch]:
    """`recordings` come with their site's number."""
    disk, stretches = Disk(), []
    for pairs, number in progress(recordings, "Preparing", len(recordings)):
        for span in _spans(pairs):
            tokens = list(_read(pairs, sites[number], span, settings))
            if not tokens:
                continue
            stamps, echoes, mismatches = zip(*tokens, strict=True)
            known, people = label_tokens(pairs, np.array(stamps), sites[number].floor)
            echo = np.concatenate(echoes, axis=2)
            if known.any():
                stretches.append(Stretch(number, disk.keep(echo), np.stack(mismatches), known, disk.keep(people)))
    return stretches
