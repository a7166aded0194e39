"""Each tool's bytes, written a field at a time and sharing no code with the decoders."""

import io
import struct
from collections import Counter
from itertools import pairwise

import dpkt
import numpy as np

from csi2pc_model.radios.decoder import Decoder
from csi2pc_model.radios.options import Options

MAC = "02:00:00:00:00:01"
OTHER_MAC = "02:00:00:00:00:02"


def decode(*chunks, **options):
    skipped = Counter()
    decoder = Decoder(Options(**options), skipped)
    packets = [packet for chunk in chunks for packet in decoder.feed(chunk)]
    return [*packets, *decoder.feed(b"", ended=True)], skipped


def facts(packets, timed=True):
    """Everything in the packets, in a form that == can compare."""
    return [
        (
            p.values.tobytes(),
            p.stream,
            p.centre_hz,
            p.bandwidth_hz,
            str(p.rssi_dbm),
            p.device_time_ns,
            p.stamp_ns * timed,
        )
        for p in packets
    ]


def span(low, high):
    return [*range(-high, 1 - low), *range(low, high + 1)]


def noise(*shape, seed=0, most=100):
    """Whole complex numbers with no zero part."""
    rng = np.random.default_rng(seed)
    real, imaginary = rng.integers(1, most, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return real + 1j * imaginary


def mac_bytes(mac):
    return bytes.fromhex(mac.replace(":", ""))


def wifi_frame(mac=MAC):
    return b"\x88\x01\0\0" + b"\xff" * 6 + mac_bytes(mac) + bytes(14)


def pack_bits(fields):
    number = length = 0
    for value, width in fields:
        number |= int(value) % 2**width << length
        length += width
    return number.to_bytes((length + 7) // 8, "little")


def atheros_csi(values):
    return pack_bits((part, 10) for value in values.transpose(2, 1, 0).flat for part in (value.imag, value.real))


def atheros(values=None, time_us=1, order="<", mac=MAC, payload=None):
    receive, transmit, tones = (0, 0, 0) if values is None else values.shape
    csi = b"" if values is None else atheros_csi(values)
    payload = wifi_frame(mac) if payload is None else payload
    status = (0, 0, 128, tones == 114, tones, receive, transmit, 50, 48, 47, 128)
    record = struct.pack(order + "QHH11BH", time_us, len(csi), 2437, *status, len(payload)) + csi + payload
    return struct.pack(order + "H", len(record)) + record


def intel_csi(values):
    fields = []
    for tone in values.transpose(2, 0, 1):
        fields += [(0, 3), *((part, 8) for value in tone.flat for part in (value.real, value.imag))]
    return pack_bits(fields)


def intel(values, time_us=1, antennas=(0, 1, 2), rate=0x101, order=">"):
    csi, permutation = intel_csi(values), sum(antenna << 2 * chain for chain, antenna in enumerate(antennas))
    body = struct.pack("<IH2x8BHH", time_us, 1, *values.shape[:2], 40, 0, 0, 161, 30, permutation, len(csi), rate) + csi
    return struct.pack(order + "HB", 1 + len(body), 0xBB) + body


def intel_frame(mac):
    return struct.pack(">HB", 31, 0xC1) + wifi_frame(mac)


def int16_pairs(values):
    return np.stack([values.real, values.imag], axis=-1).astype("<i2").tobytes()


def feitcsi(values, time_us=1, high_efficiency=False, wall_us=0):
    header, csi = bytearray(272), int16_pairs(values)
    struct.pack_into("<I8xQ", header, 0, len(csi), wall_us)
    struct.pack_into("<BB4xI4xII6s", header, 46, *values.shape, 46, 44, mac_bytes(MAC))
    struct.pack_into("<II", header, 88, time_us, (4 if high_efficiency else 3) << 8)
    return bytes(header) + csi


def segment(name, version, body):
    inside = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + body
    return struct.pack("<I", len(inside)) + inside


def picoscenes(device, shape, csi, time_us=1, version=7, basic=6, antennas=0x24, offset=0, after=b"", firmware_us=None):
    """`shape` is (receive, transmit, tone)."""
    status = struct.pack("<HQ", device, time_us) + struct.pack("<Q", 1_700_000_000 * 10**9) * (basic >= 4)
    status += {
        1: bytes(11) + struct.pack("<5b", -90, 40, 0, 0, 0),
        2: bytes(13) + struct.pack("<5b", -90, 40, 0, 0, 0),
        3: bytes(17) + struct.pack("<5b", -90, -50, 0, 0, 0),
        4: bytes(17) + struct.pack("<5b", -90, -50, 0, 0, 0),
        5: bytes(19) + struct.pack("<10b", -90, -50, *[0] * 8),
        6: bytes(19) + struct.pack("<10f", -90, -50, *[0] * 8),
    }[basic]
    head = struct.pack("<H", device) + b"\x43" * (version >= 4) + struct.pack("<bHQ", 1, 20, 5_200_000_000)
    head += bytes(9 * (version >= 5)) + struct.pack("<QIH3B", 20_000_000, 312_500, *shape[::-1], 0)
    head += b"\1\0" * (version >= 3) + bytes([antennas]) + struct.pack("<h", offset) * (version >= 2)
    segments = segment(b"RxSBasic", basic, status) + segment(b"ExtraInfo", 1, bytes(20))
    if firmware_us is not None:
        firmware = struct.pack("<H88xI180x", 272, firmware_us)
        segments = segment(b"RxSBasic", basic, status) + segment(b"MVMExtra", 1, firmware)
    segments += segment(b"CSI", version, head + struct.pack("<I", len(csi)) + csi + after)
    counts = struct.pack("<HBH", 2, 3, 1) if version >= 6 else struct.pack("<HB", 1, 3)
    frame = struct.pack("<I", 30) * (version >= 6) + wifi_frame()
    record = struct.pack("<I", 0x20150315) + counts + segments + frame
    return struct.pack("<I", len(record)) + record


def nexmon(bins, core=0, stream=0, sequence=0, mac=MAC, chip=0x65, high_byte=False):
    """`bins` is complex, or already packed into 32-bit words."""
    words = int16_pairs(bins) if np.iscomplexobj(bins) else np.asarray(bins, "<u4").tobytes()
    chanspec = 36 | {64: 2, 128: 3, 256: 4}[len(bins)] << 11 | 0xC000
    chain = (core | stream << 3) << 8 * high_byte
    return struct.pack("<Hbb6s4H", 0x1111, -50, 8, mac_bytes(mac), sequence << 4, chain, chanspec, chip) + words


def udp_packet(payload, link=b"\xff" * 6 + b"NEXMON\x08\0"):
    udp = dpkt.udp.UDP(sport=5500, dport=5500, ulen=8 + len(payload), data=payload)
    return link + bytes(dpkt.ip.IP(src=b"\n\n\n\n", dst=b"\xff" * 4, p=17, data=udp))


def pcap(datagrams, writer=dpkt.pcap.Writer, step_s=0.001, start_s=1_600_000_000, **link):
    return pcap_of_frames([udp_packet(datagram, **link) for datagram in datagrams], writer, step_s, start_s)


def pcap_of_frames(frames, writer=dpkt.pcap.Writer, step_s=0.001, start_s=1_600_000_000):
    out = io.BytesIO()
    file = writer(out)
    for index, frame in enumerate(frames):
        file.writepkt(frame, start_s + index * step_s)
    return out.getvalue()


def esp_bins(order, used, seed=0):
    """`order` is the tone in each bin. Gives the bins, and the value at each used tone."""
    value = dict(zip(used, noise(len(used), seed=seed), strict=True))
    return [value.get(tone, 0j) for tone in order], value


FFT_64 = [*range(32), *range(-32, 0)]
LEGACY_BINS, _ = esp_bins(FFT_64, span(1, 26))


def esp32(bins=LEGACY_BINS, time_us=1, firmware="tool", mac=MAC, width=0, secondary=0, size=None, first_word=0):
    numbers = list(map(str, esp_numbers(bins)))
    size = size or len(numbers)
    radio = f"{mac},-50,11,1,0,{width},1,1,0,0,0,0,-95,0,6,{secondary},{time_us},0,44,0"
    if firmware == "tool":
        return f"CSI_DATA,AP,{radio},0,1.25,{size},[{' '.join(numbers)} ]\n".encode()
    if firmware == "c5":
        radio = f"{mac},-50,11,-95,32,4,6,{time_us},47,0"
    return f'CSI_DATA,7,{radio},{size},{first_word},"[{",".join(numbers)}]"\n'.encode()


def esp_numbers(bins):
    return [int(part) for value in bins for part in (value.imag, value.real)]


def ruview(bins=LEGACY_BINS, node=1):
    header = struct.pack("<IBBHIIbbH", 0xC5110001, node, 1, len(bins), 2437, 9, -48, -96, 0)
    return header + np.array(esp_numbers(bins), np.int8).tobytes()


def records(count=6):
    """A short stream in each format, with mixed shapes: what comes before the first record, and the records."""
    times = [1000 + 10_000 * index for index in range(count)]
    datagrams = [nexmon(noise(64, seed=time), sequence=index) for index, time in enumerate(times)]

    def cut_up(writer, datagrams=datagrams):
        files = [pcap(datagrams[:index], writer) for index in range(count + 1)]
        return files[0], [longer[len(shorter) :] for shorter, longer in pairwise(files)]

    def each(build):
        return b"", [build(time, 1 + index % 2) for index, time in enumerate(times)]

    return {
        "atheros": each(lambda time, rx: atheros(noise(rx, 1, 56, seed=time), time)),
        "atheros big-endian": each(lambda time, rx: atheros(noise(rx, 1, 56, seed=time), time, ">")),
        "intel5300": each(lambda time, rx: intel(noise(rx, 1, 30, seed=time), time)),
        "intel5300 little-endian": each(lambda time, rx: intel(noise(rx, 1, 30, seed=time), time, order="<")),
        "feitcsi": each(lambda time, rx: feitcsi(noise(rx, 1, 56, seed=time), time)),
        "picoscenes": each(lambda time, rx: picoscenes(0x2000, (rx, 1, 56), int16_pairs(noise(rx * 56)), time)),
        "esp32": each(lambda time, kind: esp32(time_us=time, firmware=["tool", "esp-csi"][kind - 1])),
        "nexmon": cut_up(dpkt.pcap.Writer),
        "nexmon pcapng": cut_up(dpkt.pcapng.Writer),
        "ruview": cut_up(dpkt.pcap.Writer, [ruview(node=1 + index % 2) for index in range(count)]),
    }


RECORDS = records()
STREAMS = {name: start + b"".join(parts) for name, (start, parts) in RECORDS.items()}
