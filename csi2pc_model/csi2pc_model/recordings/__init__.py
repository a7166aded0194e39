"""Bags and MM-Fi trees become windows of CSI paired with LiDAR scans."""
