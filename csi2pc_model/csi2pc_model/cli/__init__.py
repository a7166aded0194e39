"""The csi2pc command."""
