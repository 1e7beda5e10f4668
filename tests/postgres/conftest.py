import pytest
from postgres_server import server as server


@pytest.fixture
def url(server):
    return server.new_database()
