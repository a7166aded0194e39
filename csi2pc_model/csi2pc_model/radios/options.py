"""What the user may say about a radio where its bytes do not."""

import re
from dataclasses import asdict, dataclass, replace

from csi2pc_model.errors import InputError

CHOICES = {
    "format": ("atheros", "esp32", "feitcsi", "intel5300", "nexmon", "picoscenes", "ruview", "table"),
    "chip": ("4339", "43455c0", "4358", "4366c0"),
    "tone_order": ("centred", "fft"),
    "time_unit": ("s", "ms", "us", "ns"),
}

# The reason for skipping a record is plain text, which is counted and cached. Where an option would mend the fault, the
# reason ends with that option's advice, and `advised_option` finds the option again.
ADVICE = {
    "format": "name the format",
    "chip": "name the chip",
    "tone_order": "give the order of the tones",
    "time_unit": "give the unit of time",
    "packet_rate": "give the packets a second",
}
PACKET_RATES_HZ = (0.01, 20_000)  # the least and the most that a CSI tool can report


def advised_option(text: str) -> str:
    """The option whose advice ends `text`, or ""."""
    for option, advice in ADVICE.items():
        if text.endswith(advice):
            return option
    return ""


@dataclass(frozen=True)
class Options:
    """An empty field is settled from the data."""

    format: str = ""
    chip: str = ""  # of a Nexmon radio
    tone_order: str = ""  # of an ESP32, or a table
    transmitter: str = ""  # keep only the packets from this MAC address
    time_unit: str = ""  # of a table's time column
    packet_rate: float = 0.0  # packets a second, in place of a table's own times
    channel: int = 0  # the WiFi channel, for a tool that does not log it, as the Intel 5300's does not

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value and value not in choices:
                raise InputError(value, f"is no {name.replace('_', ' ')}; choose from {', '.join(choices)}")
        least, most = PACKET_RATES_HZ
        if self.packet_rate and not least <= self.packet_rate <= most:
            raise InputError(self.packet_rate, f"is no packet rate; give {least} to {most:,} packets a second")
        if self.channel and not self.centre_hz:
            raise InputError(self.channel, "is no WiFi channel; give 1 to 14, or 32 to 177")
        if self.transmitter and not re.fullmatch(r"(?i)[0-9a-f]{2}(:[0-9a-f]{2}){5}", self.transmitter):
            raise InputError(self.transmitter, "is no transmitter address; write it as aa:bb:cc:dd:ee:ff")

    @property
    def centre_hz(self) -> float:
        from csi2pc_model.csi.tones import channel_hz  # the command line starts without NumPy

        return channel_hz(self.channel)

    def over(self, defaults: "Options") -> "Options":
        """These options, with each empty field taken from `defaults`."""
        return replace(defaults, **{name: value for name, value in asdict(self).items() if value})


AUTOMATIC = Options()
