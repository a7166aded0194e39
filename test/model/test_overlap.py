import numpy as np

from csi2pc_model.csi.alignment import mean_channel
from csi2pc_model.csi.streams import window
from csi2pc_model.dataset.sites import Site, SiteChannel, nearest_site
from csi2pc_model.model.overlap import RememberingChannel
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.simulate import simulate


def test_remembering_changes_no_window():
    packets, others = (list(simulate(Scenario(seconds=3, subject=subject)).packets()) for subject in (1, 2))
    same_stamps = [other._replace(stamp_ns=packet.stamp_ns) for packet, other in zip(packets, others, strict=True)]
    [first] = window(packets, None, 1)
    plain = SiteChannel(mean_channel(first.values, first.stream.tones), *[None] * (len(SiteChannel._fields) - 1))
    remembering = RememberingChannel(*plain)
    forward = [packets[:end] for end in (1, 20, 30, 110, 120, 120, 121, 300)]
    for heard in [
        *forward,
        packets[:150],
        packets[:140],
        same_stamps[:150],
        packets[:160],
        packets[:140] + packets[141:170],
    ]:
        [trace] = window(heard, None, 1)
        assert nearest_site([Site([remembering], None)] * 2, [trace]) == 0
        np.testing.assert_allclose(remembering.aligned(trace), plain.aligned(trace), atol=1e-6)
