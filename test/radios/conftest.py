import time

import pytest


@pytest.fixture
def in_new_york():
    """A host whose zone is five hours behind UTC, so that a date read in the wrong zone shows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        yield
    time.tzset()
