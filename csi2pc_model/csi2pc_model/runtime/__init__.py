"""Runs any torch network by this machine's fastest path."""
