# The channel state of one received WiFi packet.

# When the packet arrived, and the receiver's frame. Receivers are told apart by their frame.
std_msgs/Header header

string transmitter      # MAC address as aa:bb:cc:dd:ee:ff; empty if the radio does not report it
float64 centre_hz       # 0 if unknown
float64 bandwidth_hz    # 0 if unknown
int16[] tones           # subcarrier indices, ascending
uint8 receive_count
uint8 transmit_count
float32 rssi_dbm        # NaN if unknown
int64 device_time_ns    # the radio's own clock, unwrapped; 0 if it has none

# Real and imaginary parts in turn, in row-major order of (receive, transmit, tone).
float32[] values

bool simulated
