"""Bytes from a radio or a capture file become packets."""
