import numpy as np


def cloud_rows(message):
    """A row of x, y, z and perhaps `moving` for each point of a cloud that the model node published."""
    return np.frombuffer(message.data, "<f4").reshape(message.width, len(message.fields))
