from types import SimpleNamespace

import pytest

from audiolect.core import progress


@pytest.fixture
def said():
    """The messages of a test."""
    messages = []
    with progress.showing(SimpleNamespace(say=messages.append, track=lambda items, *_: items)):
        yield messages
