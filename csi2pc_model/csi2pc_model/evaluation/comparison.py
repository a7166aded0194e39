"""The figures of one drawn frame against the truth, by their keys. A figure that does not apply is left out."""

from collections import defaultdict
from statistics import fmean

import numpy as np
from scipy.spatial.distance import cdist

from csi2pc_model.evaluation import metrics
from csi2pc_model.evaluation.frames import DrawnFrame, TrueFrame
from csi2pc_model.evaluation.metrics import MISSED_M, MISSED_SHAPE_M, Match
from csi2pc_model.presets.common.prediction import CHI_SQUARE_95, Track
from csi2pc_model.truth.scan import Points

Figures = dict[str, float]


def compare(drawn: DrawnFrame, truth: TrueFrame, with_icp: bool) -> Figures:
    """Whole clouds and shapes, which take most of the time, are compared only if the truth comes with its scan."""
    matches = metrics.match_people(drawn.places, truth.places)
    figures = {"count_right": float(len(drawn.tracks) == len(truth.people) and not drawn.withheld)}
    if truth.people:
        figures["position_m"] = metrics.mean_error_m(matches, len(drawn.tracks), len(truth.people))
        figures |= _means_over_people(drawn, truth, matches)
    else:
        figures["phantoms"] = float(bool(drawn.tracks))
    if truth.bodies:
        figures["moving_chamfer_m"] = metrics.chamfer_of(*drawn.moving.distances(truth.bodies))
    if truth.scan:
        distances = drawn.whole.distances(truth.scan)
        figures["chamfer_m"] = metrics.chamfer_of(*distances)
        figures["fscore_5cm"] = metrics.fscore_of(*distances, 0.05)
        figures["fscore_10cm"] = metrics.fscore_of(*distances, 0.10)
        if with_icp:
            clouds = drawn.whole.points, truth.scan.points
            figures["icp_fitness"], figures["icp_rmse_m"] = metrics.icp(*clouds)
            figures["authors_icp_fitness"], figures["authors_icp_rmse"] = metrics.authors_icp(*clouds)
    return figures


def _means_over_people(drawn: DrawnFrame, truth: TrueFrame, matches: dict[int, Match]) -> Figures:
    values: defaultdict[str, list[float]] = defaultdict(list)
    for number, (person, posture) in enumerate(zip(truth.people, truth.postures, strict=True)):
        match = matches.get(number)
        track = drawn.tracks[match.drawn] if match else None
        values["missed"].append(track is None)
        if truth.walking:
            activity = "walking" if truth.walking[number] else "staying"
            values[f"{activity}_m"].append(match.distance_m if match else MISSED_M)
            values[f"{activity}_missed"].append(track is None)
        if track and np.isfinite(track.covariance[:2, :2]).all():
            values["in_ellipse"].append(_in_ellipse(track, person.place))
        if posture is None:
            continue
        drawn_posture = track.posture if track else None
        values["posture_right"].append(drawn_posture == posture)
        if posture == "lying":
            values["lying_missed"].append(drawn_posture != "lying")
        elif posture == "upright":
            values["lying_invented"].append(drawn_posture == "lying")
        if truth.scan:
            values["shape_m"].append(_shape_m(drawn, match.drawn, person.points) if match else MISSED_SHAPE_M)
    return {key: fmean(each) for key, each in values.items()}


def _in_ellipse(track: Track, place: Points) -> bool:
    """Seen from above. An ellipse with no area holds nothing."""
    (xx, xy), (_, yy) = track.covariance[:2, :2].tolist()
    dx, dy = (place - track.place)[:2].tolist()
    determinant = xx * yy - xy * xy
    return determinant > 0 and (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant <= CHI_SQUARE_95


def _shape_m(drawn: DrawnFrame, track_number: int, true_body: Points) -> float:
    """A track's body is the moving points that are nearest to it. Tracks on one spot share them."""
    points = drawn.moving.points
    distances = cdist(points[:, :2], drawn.places[:, :2])
    return metrics.shape_m(points[distances[:, track_number] == distances.min(axis=1)], true_body)
