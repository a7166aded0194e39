"""What is measured, and the methods that it is measured on. Keys are those of the JSON output."""

from typing import Literal, NamedTuple

from csi2pc_model.evaluation.metrics import AUTHORS_THRESHOLD, ICP_THRESHOLD_M, MISSED_M, MISSED_SHAPE_M


class Figure(NamedTuple):
    key: str
    title: str
    group: str
    unit: Literal["m", "share", "a minute", "standardised"]
    meaning: str
    better: Literal["lower", "higher", "neither"] = "lower"
    decimals: int = 3


PLACES = "Where people are"
BODIES = "Their bodies"
TRACKS = "Tracks"
WHOLE_CLOUD = "The whole cloud, with no alignment"
PAPER_ICP = f"ICP as the paper defines it: prediction aligned onto LiDAR, threshold {ICP_THRESHOLD_M} m"
AUTHORS_ICP = (
    f"The authors' recipe, for comparison only: LiDAR aligned onto prediction, threshold {AUTHORS_THRESHOLD}, "
    "in standardised units and not metres"
)

FIGURES = (
    Figure(
        "position_m",
        "Position error",
        PLACES,
        "m",
        f"Distance to the true person, seen from above. Someone missed or invented counts as {MISSED_M:g} m.",
    ),
    Figure("missed", "People missed", PLACES, "share", "People who are there, and for whom nobody is reported."),
    Figure("phantoms", "Phantoms", PLACES, "share", "Frames of an empty room in which someone is reported."),
    Figure(
        "withheld", "Withheld", PLACES, "share", "Frames that the model does not trust. Their people count as missed."
    ),
    Figure("count_right", "People counted right", PLACES, "share", "Frames with the right number of people.", "higher"),
    Figure("walking_m", "Walking: position error", PLACES, "m", "Of people who are on their way somewhere."),
    Figure("walking_missed", "Walking: missed", PLACES, "share", "Of people who are on their way somewhere."),
    Figure("staying_m", "Staying: position error", PLACES, "m", "Of people who stand, sit, lie or move on one spot."),
    Figure("staying_missed", "Staying: missed", PLACES, "share", "Of people who stand, sit, lie or move on one spot."),
    Figure(
        "moving_chamfer_m",
        "Error on the person",
        BODIES,
        "m",
        "Mean distance between the true body and the moving part, which is every point that is not on the fixed room.",
    ),
    Figure(
        "shape_m",
        "Shape error",
        BODIES,
        "m",
        f"The error on the person, with the body moved to the true place. A miss counts as {MISSED_SHAPE_M:g} m.",
    ),
    Figure("posture_right", "Posture right", BODIES, "share", "People rightly called upright, low or lying.", "higher"),
    Figure("lying_missed", "Lying missed", BODIES, "share", "People who lie, and are not reported as lying."),
    Figure("lying_invented", "Lying invented", BODIES, "share", "Upright people who are reported as lying."),
    Figure("id_switches", "Id switches", TRACKS, "a minute", "How often a person is given another id.", decimals=2),
    Figure(
        "in_ellipse",
        "Inside the 95% ellipse",
        TRACKS,
        "share",
        "People who are within the model's own 95% bound. It should be near 95%.",
        "neither",
    ),
    Figure(
        "chamfer_m",
        "Chamfer distance",
        WHOLE_CLOUD,
        "m",
        "Mean distance from a point to the nearest of the other cloud. Most points are on the fixed room.",
    ),
    Figure("fscore_5cm", "F-score at 5 cm", WHOLE_CLOUD, "share", "Points this near to the other cloud.", "higher"),
    Figure("fscore_10cm", "F-score at 10 cm", WHOLE_CLOUD, "share", "Points this near to the other cloud.", "higher"),
    Figure("icp_fitness", "ICP fitness", PAPER_ICP, "share", "Points that match the scan once aligned.", "higher"),
    Figure(
        "icp_rmse_m", "ICP RMSE", PAPER_ICP, "m", "The distance that is left between the points that match.", decimals=4
    ),
    Figure("authors_icp_fitness", "Authors' fitness", AUTHORS_ICP, "share", "The scan's points that match.", "higher"),
    Figure(
        "authors_icp_rmse",
        "Authors' RMSE",
        AUTHORS_ICP,
        "standardised",
        "The distance between the scan's matches, in standardised units.",
        decimals=4,
    ),
)
FIGURE = {figure.key: figure for figure in FIGURES}
COLUMN = {figure.key: index for index, figure in enumerate(FIGURES)}


class Method(NamedTuple):
    key: str
    title: str
    in_a_sentence: str
    meaning: str


METHODS = (
    Method("model", "Model", "the model", "The model's estimates, from WiFi alone."),
    Method(
        "fixed_cloud",
        "Fixed cloud",
        "the fixed cloud",
        "Ignores WiFi. Draws the training room with someone in the usual place, or nobody if that scores better.",
    ),
    Method(
        "shuffled_csi",
        "Blind (shuffled CSI)",
        "the blind baseline",
        "The model's own estimates, scored against other moments. It shows what knowing the room earns.",
    ),
    Method(
        "nearest_neighbour",
        "Nearest neighbour",
        "the nearest neighbour",
        "Puts a made-up body where someone was in the training frame whose CSI is most alike.",
    ),
)

# The rows of a frame's scores. In a mean, the first four are the METHODS, with the best fixed cloud in the second.
MODEL, FIXED_WHOLE, SHUFFLED, NEIGHBOUR, FIXED_PERSON, FIXED_EMPTY, MEAN_BODY = ROWS = range(7)
FIXED = [FIXED_WHOLE, FIXED_PERSON, FIXED_EMPTY]
BASELINES = [FIXED_WHOLE, SHUFFLED, NEIGHBOUR]
