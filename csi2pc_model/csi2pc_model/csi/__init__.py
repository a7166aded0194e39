"""The packet, streams of packets, their clocks, and signal processing that any preset may use."""
