"""What a user is told of a placement: why it cannot work, or what it covers and how to better it."""

from collections.abc import Iterator, Sequence

import numpy as np

from csi2pc_model.csi.packet import Stream
from csi2pc_model.presets.geometry.coverage import FAIR_M, GOOD_M, Coverage
from csi2pc_model.presets.geometry.doppler import FEWEST_PACKETS
from csi2pc_model.presets.geometry.layout import LIGHT_M_S, TORSO_M, Area, Radios
from csi2pc_model.presets.geometry.settings import GeometrySettings

FEWEST_RECEIVERS = 2
FEWEST_TONES = 8
WIFI_HZ = (0.7e9, 7.2e9)
APART_M = 1.0  # radios that are nearer to each other see a walker alike
IN_LINE_M = 0.3
HEIGHTS_M = (-0.05, 6.0)
AREA_SIDES_M = (1.0, 30.0)
FASTEST_RATE_M_S = 1.4  # of a path, whose Doppler shift the packets must be frequent enough to show
ONE_ANTENNA_HANDICAP = 2.0  # such receivers' errors are this many times those of receivers with three
WORTH_MOVING = 0.85  # a move is advised if it leaves at most this share of the error


def rate_fault(stream: Stream, rate_hz: float, window_s: float) -> str:
    needed_hz = max(2 * FASTEST_RATE_M_S * stream.centre_hz / LIGHT_M_S, 1.5 * FEWEST_PACKETS / window_s)
    if rate_hz >= needed_hz:
        return ""
    return f"receiver {stream.receiver} gives under {needed_hz:.0f} packets a second, too few for a Doppler shift"


def faults(settings: GeometrySettings, streams: Sequence[Stream]) -> Iterator[str]:
    """Why these radios cannot track anyone. Only the first fault is to be taken."""
    if len(streams) < FEWEST_RECEIVERS:
        yield "has one receiver, whose Doppler shift cannot place anyone; geometry needs two, and works well with three"
    if len(settings.radios) != 1 + len(streams):
        yield "needs one place for the transmitter and one for each receiver"
    for stream in streams:
        if not WIFI_HZ[0] <= stream.centre_hz <= WIFI_HZ[1]:
            how = "give the transmitter's channel in the rig file"
            yield f"does not say which WiFi channel {stream.receiver} is on, which sets the Doppler shifts; {how}"
        if len(stream.tones) < FEWEST_TONES:
            yield f"has only {len(stream.tones)} tones at {stream.receiver}, and geometry needs {FEWEST_TONES}"
    for name, (_, _, z) in zip(_names(streams), settings.radios, strict=True):
        if not HEIGHTS_M[0] <= z - settings.floor_m <= HEIGHTS_M[1]:
            yield f"puts {name} at z = {z:g} m, and the floor at {settings.floor_m:g}; give metres, or set floor_m"

    radios = Radios(settings.radios, settings.floor_m)
    area = Area(radios, settings.crop)
    if np.abs(radios.places[1:] - radios.places[1:, None]).max() < APART_M:
        yield f"has all its receivers within {APART_M:g} m of each other; place them along different walls"
    if not all(AREA_SIDES_M[0] <= side <= AREA_SIDES_M[1] for side in (area.size.real, area.size.imag)):
        yield f"gives an area ({area}) that is not {AREA_SIDES_M[0]:g} to {AREA_SIDES_M[1]:g} m across; give metres"
    if np.abs(radios.places - area.middle).max() > AREA_SIDES_M[1]:
        yield f"has a radio more than {AREA_SIDES_M[1]:g} m from the middle of the area ({area})"
    if _is_mirrored(radios, area):
        yield (
            "has all its radios in one line, so a walker cannot be told from their mirror image; "
            "move one off the line, or crop the area to one side of it"
        )


def _is_mirrored(radios: Radios, area: Area) -> bool:
    middle = radios.places.mean()
    along = np.sqrt(np.sign(np.square(radios.places - middle).sum()))  # the direction of the line that fits them best
    if not along or np.abs(((radios.places - middle) / along).imag).max() > IN_LINE_M:
        return False
    sides = ((area.spots(np.random.default_rng(0), 1000) - middle) / along).imag
    return bool(min(sides.max(), -sides.min()) > APART_M)


def placement_lines(settings: GeometrySettings, streams: Sequence[Stream]) -> Iterator[str]:
    radios = Radios(settings.radios, settings.floor_m)
    area = Area(radios, settings.crop)
    coverage = Coverage(area, 1 + (ONE_ANTENNA_HANDICAP - 1) * _one_antenna_share(streams))
    for name, (x, y, z) in zip(_names(streams), settings.radios, strict=True):
        yield f"{name} stands at ({x:.2f}, {y:.2f}, {z:.2f})"
    yield f"follows one walker in the area {area}"
    good, fair = (coverage.share_within(radios, error_m) for error_m in (GOOD_M, FAIR_M))
    yield f"expect errors under {GOOD_M:g} m (#) in {good:.0%} of it, and under {FAIR_M:g} m (+) in {fair:.0%}:"
    yield from coverage.map_lines(radios)
    yield from _improvements(settings, streams, coverage)


def _improvements(settings: GeometrySettings, streams: Sequence[Stream], coverage: Coverage) -> Iterator[str]:
    places, floor_m = np.array(settings.radios), settings.floor_m
    now_m = coverage.usual_error_m(Radios(places, floor_m))

    def outcome(error_m: float, spot: complex) -> str:
        return f"({spot.real:.1f}, {spot.imag:.1f}) would take the expected error from {now_m:.2f} to {error_m:.2f} m"

    moves = {name: coverage.best_place(places, floor_m, number) for number, name in enumerate(_names(streams))}
    name = min(moves, key=lambda name: moves[name][0])
    if moves[name][0] < WORTH_MOVING * now_m:
        yield f"advice: moving {name} to {outcome(*moves[name])}"
    added = coverage.best_place(np.vstack([places, (0, 0, floor_m + TORSO_M)]), floor_m, len(places))
    if added[0] < WORTH_MOVING * now_m:
        yield f"advice: one more receiver at {outcome(*added)}"
    if not settings.crop:
        yield "advice: crop the area to the floor that people can walk on, since its edges help to place them"
    if len(streams) == FEWEST_RECEIVERS:
        yield "advice: two receivers cannot check each other, so expect half of the places to be withheld; add a third"
    if _one_antenna_share(streams) > 0.5:
        yield (
            "advice: one antenna hardly tells coming from going, so expect errors of a metre, and many places "
            "withheld; a model that is trained on a recorded walk suits these radios better"
        )


def _one_antenna_share(streams: Sequence[Stream]) -> float:
    return sum(stream.chains == 1 for stream in streams) / len(streams)


def _names(streams: Sequence[Stream]) -> list[str]:
    return ["the transmitter", *(stream.receiver for stream in streams)]
