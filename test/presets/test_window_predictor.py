import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.window import blank_window
from csi2pc_model.presets.common.window_predictor import WindowPredictor
from csi2pc_model.runtime.runner import Runner


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_work_around_the_network_wakes_no_blas_thread_and_leaves_the_callers_count():
    """Woken threads would spin through the next frame, which then takes half as long again."""
    seen = []

    def features(window):
        seen.append(blas_threads())
        return np.zeros((5, 3))

    def people(output, site):
        seen.append(blas_threads())
        return np.zeros(5), []

    predictor = WindowPredictor(features, Runner("echo", list), people, [], window_s=1)
    predictor.add(blank_window([Stream("csi", "", 1, 1, (1, 2))], []).traces, 0)
    with threadpool_limits(2, "blas"):
        predictor.predict()
        assert blas_threads() == {2}
    assert [min(counts) for counts in seen] == [1, 1]
