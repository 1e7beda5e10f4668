import tempfile
from pathlib import Path

import pytest
from postgres_server import Server


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        yield server
        server.kill()


@pytest.fixture
def url(server):
    return server.new_database()
