"""The names of what is measured, and of what it is measured on. Keys are those of the JSON output."""

from typing import NamedTuple

from csi2pc_model.evaluation.metrics import AUTHORS_THRESHOLD, ICP_THRESHOLD_M


class Figure(NamedTuple):
    key: str
    title: str
    group: str
    lower_is_better: bool
    decimals: int = 3


UNALIGNED = "In metres, with no alignment"
PAPER_ICP = f"ICP as the paper defines it: prediction aligned onto LiDAR, threshold {ICP_THRESHOLD_M} m"
AUTHORS_ICP = (
    f"The authors' recipe, for comparison only: LiDAR aligned onto prediction, threshold {AUTHORS_THRESHOLD}, "
    "in standardised units and not metres"
)

FIGURES = (
    Figure("chamfer_m", "Chamfer distance", UNALIGNED, True),
    Figure("fscore_5cm", "F-score at 5 cm", UNALIGNED, False),
    Figure("fscore_10cm", "F-score at 10 cm", UNALIGNED, False),
    Figure("moving_chamfer_m", "Moving-part error", UNALIGNED, True),
    Figure("position_m", "Position error", UNALIGNED, True),
    Figure("count_right", "People counted right", UNALIGNED, False),
    Figure("icp_fitness", "ICP fitness", PAPER_ICP, False),
    Figure("icp_rmse_m", "ICP RMSE", PAPER_ICP, True, 4),
    Figure("authors_icp_fitness", "Authors' fitness", AUTHORS_ICP, False),
    Figure("authors_icp_rmse", "Authors' RMSE", AUTHORS_ICP, True, 4),
)
COLUMN = {figure.key: index for index, figure in enumerate(FIGURES)}

METHODS = {
    "model": "Model",
    "fixed_cloud": "Fixed cloud",
    "shuffled_csi": "Shuffled CSI",
    "nearest_neighbour": "Nearest neighbour",
}

# The rows of a frame's scores. The first four line up with METHODS once the best fixed cloud is in place.
MODEL, FIXED_WHOLE, SHUFFLED, NEIGHBOUR, FIXED_PERSON, FIXED_EMPTY, MEAN_BODY = ROWS = range(7)
FIXED = [FIXED_WHOLE, FIXED_PERSON, FIXED_EMPTY]
