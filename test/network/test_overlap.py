import numpy as np

from csi2pc_model.network.alignment import mean_channel
from csi2pc_model.network.overlap import RememberingLink
from csi2pc_model.network.sites import Link, Site, nearest_site
from csi2pc_model.recordings.streams import window
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate


def test_remembering_changes_no_window():
    packets, others = (list(simulate(Scenario(seconds=3, subject=subject)).packets()) for subject in (1, 2))
    same_stamps = [other._replace(stamp_ns=packet.stamp_ns) for packet, other in zip(packets, others, strict=True)]
    [first] = window(packets, None, 1)
    plain = Link(mean_channel(first.values, first.stream.tones), *[None] * (len(Link._fields) - 1))
    remembering = RememberingLink(*plain)
    forward = [packets[:end] for end in (1, 20, 30, 110, 120, 120, 121, 300)]
    for heard in [
        *forward,
        packets[:150],
        packets[:140],
        same_stamps[:150],
        packets[:160],
        packets[:140] + packets[141:170],
    ]:
        [track] = window(heard, None, 1)
        assert nearest_site([Site([remembering], None)] * 2, [track]) == 0
        np.testing.assert_allclose(remembering.aligned(track), plain.aligned(track), atol=1e-6)
