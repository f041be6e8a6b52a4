"""Fixtures that several test modules share."""

import pytest

from support.fleet import DATABASES
from support.recording import build
from support.servers import Cluster, CurrentClickHouse, Server


@pytest.fixture
def spin():
    return build("spin.c")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="module")
def current_clickhouse(tmp_path_factory):
    with CurrentClickHouse(tmp_path_factory.mktemp("chdb")) as started:
        yield started


@pytest.fixture(params=["folder", "cluster", "current_clickhouse"])
def store(request, tmp_path):
    """The flags of an empty store, of each kind in turn."""
    if request.param == "folder":
        return ["--dir", tmp_path / "store"]
    return [*request.getfixturevalue(request.param).flags, "--database", next(DATABASES)]


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store") as started:
        yield started
