"""Values against csiread and CSIKit: on captures that are built here, and on real ones where those are at hand."""

import csiread
import numpy as np
import pytest
from CSIKit import reader as csikit
from numpy.testing import assert_allclose, assert_array_equal
from radios.builders import atheros, esp32, esp_bins, feitcsi, intel, nexmon, noise, pcap, span

from csi2pc_model.radios.capture import read_capture

TIMES_US = range(1000, 60_000, 10_000)
# For each real capture, one of its format and shape that needs no reference data.
BUILT = {
    "intel5300/3x2.dat": b"".join(intel(noise(3, 2, 30, seed=time), time) for time in TIMES_US),
    "atheros/ht20_3x2.dat": b"".join(atheros(noise(3, 2, 56, seed=time), time) for time in TIMES_US),
    "nexmon/bcm43455c0_40mhz.pcap": pcap([nexmon(noise(128, seed=number), sequence=number) for number in range(6)]),
    "esp32/tool_no_header.csv": b"".join(
        esp32(esp_bins(range(-32, 32), span(1, 26), time)[0], time) for time in TIMES_US
    ),
    "feitcsi/he20.csi": b"".join(feitcsi(noise(2, 1, 242, seed=time), time, True) for time in TIMES_US),
}


def read(path):
    """A capture's path, its values as (packet, tone, receive, transmit), and its tones."""
    packets = list(read_capture(path))
    return str(path), np.array([packet.values for packet in packets]).transpose(0, 3, 1, 2), packets[0].tones


@pytest.fixture(params=["built", "real"])
def capture(request, tmp_path):
    """Gives a capture's path by its name."""

    def path_of(name):
        if request.param == "real":
            return request.getfixturevalue("shared") / "captures" / name
        path = tmp_path / name.replace("/", "-")
        path.write_bytes(BUILT[name])
        return path

    return path_of


def parsed(parser, *arguments):
    found = parser(*arguments, if_report=False)
    found.read()
    return found


def test_intel(capture):
    path, values, _ = read(capture("intel5300/3x2.dat"))
    assert_array_equal(values, parsed(csiread.Intel, path, 3, 2).csi)


def test_atheros(capture):
    path, values, _ = read(capture("atheros/ht20_3x2.dat"))
    theirs = np.array([frame.csi_matrix for frame in csikit.ATHBeamformReader().read_file(path).frames])
    assert_array_equal(values + (1 + 1j), theirs.transpose(0, 1, 3, 2))  # CSIKit's parts are one more than the vendor's


def assert_nexmon_integers(path, chip, megahertz):
    packets = list(read_capture(path))
    theirs = parsed(csiread.NexmonPull46, str(path), chip, megahertz).csi
    assert_array_equal(np.concatenate([packet.values[0] for packet in packets]), theirs[:, packets[0].tones])


def test_nexmon_at_40_mhz(capture):
    assert_nexmon_integers(capture("nexmon/bcm43455c0_40mhz.pcap"), "43455c0", 40)


def test_nexmon_at_80_mhz(shared):
    assert_nexmon_integers(shared / "captures/nexmon/bcm4339.pcap", "4339", 80)


@pytest.mark.parametrize("chip", ["4358", "4366c0"])
def test_nexmon_floats_up_to_each_datagrams_scale(chip, shared):
    path, values, tones = read(shared / f"captures/nexmon/bcm{chip}.pcap")
    ours = values.transpose(0, 2, 3, 1).reshape(-1, len(tones))
    theirs = parsed(csiread.Nexmon, path, chip, 80).csi[:, tones]
    scale = 2 ** np.round(np.log2(abs(theirs).max(axis=1) / abs(ours).max(axis=1)))
    assert_allclose(ours * scale[:, None], theirs, atol=1.5)  # csiread rounds to whole numbers


def test_esp32(capture):
    path, values, tones = read(capture("esp32/tool_no_header.csv"))
    assert_array_equal(values[..., 0, 0], parsed(csiread.ESP32, path).csi[:, tones + 32])


def test_feitcsi(capture):
    path, values, tones = read(capture("feitcsi/he20.csi"))
    frames = csikit.FeitCSIBeamformReader().read_file(path, interpolate=False).frames
    assert_array_equal(values, [frame.csi_matrix[tones + 122 - 3 * (tones > 0)] for frame in frames])


def test_picoscenes(shared):
    path, values, _ = read(shared / "captures/picoscenes/qca9300.csi")
    theirs = parsed(csiread.Picoscenes, path, {"CSI": (56, 3, 1)}).raw["CSI"]["CSI"]
    assert_array_equal(values, theirs)
