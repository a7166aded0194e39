import pytest

from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.pairs import load_pairs, with_scans
from csi2pc_model.recordings.read import find_recordings


@pytest.fixture
def paired():
    """The pairs of the one recording at a path, as training gets them."""

    def load(path, **options):
        (pairs,) = with_scans(load_pairs(find_recordings([path], ReadOptions(**options))))
        return pairs

    return load
