"""Values against csiread and CSIKit. Neither is a requirement; docs/radios.md says how to run these."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csi2pc_model.radios.capture import read_capture

csiread = pytest.importorskip("csiread")
csikit = pytest.importorskip("CSIKit.reader")


@pytest.fixture
def read(shared):
    """A capture's path, its values as (packet, tone, receive, transmit), and its tones."""

    def values(name):
        packets = list(read_capture(path := shared / "captures" / name))
        return str(path), np.array([packet.values for packet in packets]).transpose(0, 3, 1, 2), packets[0].tones

    return values


def parsed(parser, *arguments):
    found = parser(*arguments, if_report=False)
    found.read()
    return found


def test_intel(read):
    path, values, _ = read("intel5300/3x2.dat")
    assert_array_equal(values, parsed(csiread.Intel, path, 3, 2).csi)


def test_atheros(read):
    path, values, _ = read("atheros/ht20_3x2.dat")
    theirs = np.array([frame.csi_matrix for frame in csikit.ATHBeamformReader().read_file(path).frames])
    assert_array_equal(values + (1 + 1j), theirs.transpose(0, 1, 3, 2))  # CSIKit's parts are one more than the vendor's


@pytest.mark.parametrize(("name", "chip", "megahertz"), [("43455c0_40mhz", "43455c0", 40), ("4339", "4339", 80)])
def test_nexmon_integers(name, chip, megahertz, read, shared):
    packets = list(read_capture(path := shared / f"captures/nexmon/bcm{name}.pcap"))
    theirs = parsed(csiread.NexmonPull46, str(path), chip, megahertz).csi
    assert_array_equal(np.concatenate([packet.values[0] for packet in packets]), theirs[:, packets[0].tones])


@pytest.mark.parametrize("chip", ["4358", "4366c0"])
def test_nexmon_floats_up_to_each_datagrams_scale(chip, read):
    path, values, tones = read(f"nexmon/bcm{chip}.pcap")
    ours = values.transpose(0, 2, 3, 1).reshape(-1, len(tones))
    theirs = parsed(csiread.Nexmon, path, chip, 80).csi[:, tones]
    scale = 2 ** np.round(np.log2(abs(theirs).max(axis=1) / abs(ours).max(axis=1)))
    assert_allclose(ours * scale[:, None], theirs, atol=1.5)  # csiread rounds to whole numbers


def test_esp32(read):
    path, values, tones = read("esp32/tool_no_header.csv")
    assert_array_equal(values[..., 0, 0], parsed(csiread.ESP32, path).csi[:, tones + 32])


def test_feitcsi(read):
    path, values, tones = read("feitcsi/he20.csi")
    frames = csikit.FeitCSIBeamformReader().read_file(path, interpolate=False).frames
    assert_array_equal(values, [frame.csi_matrix[tones + 122 - 3 * (tones > 0)] for frame in frames])


def test_picoscenes(read):
    path, values, _ = read("picoscenes/qca9300.csi")
    theirs = parsed(csiread.Picoscenes, path, {"CSI": (56, 3, 1)}).raw["CSI"]["CSI"]
    assert_array_equal(values, theirs)
