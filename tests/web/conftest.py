from contextlib import ExitStack

import pytest

from tests.web.servers import run_server


@pytest.fixture
def start_server():
    """A function that serves a source on a free port until teardown and returns the `Server`."""
    with ExitStack() as exit_stack:
        yield lambda source, **options: exit_stack.enter_context(run_server(source, **options))


@pytest.fixture
def server(start_server, sample_library):
    return start_server(sample_library.directory)


@pytest.fixture
def address(server):
    return server.address


@pytest.fixture
def client(server):
    return server.client
