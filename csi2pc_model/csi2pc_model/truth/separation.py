"""From a teacher's observations to the truth of a whole take."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from csi2pc_model.csi.rate_limiter import RateLimiter
from csi2pc_model.files import cache_folder
from csi2pc_model.truth.following import Follower
from csi2pc_model.truth.identities import Identities
from csi2pc_model.truth.positions import moved_places
from csi2pc_model.truth.presence import History, Stay
from csi2pc_model.truth.sampling import Sample
from csi2pc_model.truth.scan import Matrix, Observation, Points, Positions, Scan
from csi2pc_model.truth.survey import Survey
from csi2pc_model.truth.tracks import middle
from csi2pc_model.truth.truth import NO_POINTS, Moment, Person, Truth

CLOUD_POINTS = 4096
MOST_HELD_POINTS = 8_000_000  # about 100 MB; a take with more is read a second time
MOST_POSITIONS_HZ = 30  # motion capture gives hundreds, which teach no more


def find_truth(observations: Callable[[], Iterable[Observation]], to_level: Matrix | None = None) -> Truth:
    """`observations` starts a pass over the take. Scans need two passes, and the moments can be read once.

    `to_level` is what the recording's transforms say of which way is up, if anything.
    """
    given = np.eye(4) if to_level is None else to_level
    stream = iter(observations())
    first = next(stream, None)
    if first is None:
        return Truth(NO_POINTS, [], given)
    if isinstance(first, Positions):
        return Truth(NO_POINTS, _moments_of_positions(chain([first], stream), given), given)
    sample, held, point_count = Sample(), [], 0
    for scan in _scans(chain([first], stream)):
        sample.add(scan)
        held.append(scan)
        point_count += len(scan.points)
        if point_count > MOST_HELD_POINTS:
            held.clear()
    if not sample.spread:
        return Truth(NO_POINTS, [], given)
    return _follow(held or _scans(observations()), Survey(sample, to_level), first.stamp_ns)


def _scans(observations: Iterable[Observation]) -> Iterator[Scan]:
    return (seen for seen in observations if isinstance(seen, Scan) and len(seen.points))


def _moments_of_positions(observations: Iterable[Observation], to_level: Matrix) -> Iterator[Moment]:
    limiter, identities = RateLimiter(MOST_POSITIONS_HZ), Identities()
    for seen in observations:
        if isinstance(seen, Positions) and limiter.due(seen.stamp_ns):
            yield Moment(seen.stamp_ns, identities.people_at(moved_places(seen.places, to_level)))


def _follow(scans: Iterable[Scan], survey: Survey, start_ns: int) -> Truth:
    """Who is a person is known only at the end, so what each scan showed waits on disk until then."""
    follower = Follower(survey)
    history = History(follower)
    waiting = tempfile.TemporaryFile(dir=cache_folder("timelines"))  # noqa: SIM115 (the moments close it)
    seconds, count = 0.0, 0
    for scan in scans:
        seconds = max(seconds, (scan.stamp_ns - start_ns) / 1e9)
        seen = follower.step(seconds, survey.off_the_room(scan))
        history.add(seconds, seen)
        views = {track.number: view for track, view in seen.items()}
        cloud = NO_POINTS if survey.planar else _thinned(scan, survey, list(views.values()))
        pickle.dump((scan.stamp_ns, seconds, views, cloud), waiting)
        count += 1
    stays = history.stays(seconds)
    room = np.concatenate([survey.room, *history.furniture(seconds / 2)])
    return Truth(room, _moments(waiting, count, stays, survey.planar), survey.to_level, survey.tilt)


def _thinned(scan: Scan, survey: Survey, views: list[Points]) -> Points:
    """At most CLOUD_POINTS: whatever was followed, which takes up to half, and a random part of the rest."""
    if len(scan.points) <= CLOUD_POINTS:
        return survey.levelled(scan)
    rng = np.random.default_rng(len(scan.points) + abs(scan.stamp_ns))
    followed = rng.permutation(np.concatenate([NO_POINTS, *views]))[: CLOUD_POINTS // 2]
    rows = rng.choice(len(scan.points), CLOUD_POINTS, replace=False)
    rest = survey.levelled(scan._replace(points=scan.points[rows]))
    rest = rest[~np.isin(rest[:, 0], followed[:, 0])]
    return np.concatenate([followed, rest])[:CLOUD_POINTS]


def _moments(waiting: IO[bytes], count: int, stays: list[Stay], planar: bool) -> Iterator[Moment]:
    with waiting:
        waiting.seek(0)
        for _ in range(count):
            stamp_ns, seconds, views, cloud = pickle.load(waiting)
            people = []
            for number, stay in enumerate(stays):
                if stay.first_s <= seconds <= stay.last_s:
                    points = np.concatenate([NO_POINTS, *(views[track] for track in views.keys() & stay.tracks)])
                    place = middle(points) if len(points) else stay.place_at(seconds)
                    people.append(scanned_person(number, place, points, planar))
            yield Moment(stamp_ns, people, cloud)


def scanned_person(number: int, place: Points, points: Points, planar: bool) -> Person:
    """A 2D laser gives neither a height nor a body."""
    if planar:
        return Person(np.array([*place[:2], np.nan], np.float32), id=number)
    return Person(place, points, number)
