"""Starts `wick serve` and ClickHouse on loopback, for tests and benchmarks."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path

from .wick import ROOT, WICK

CLICKHOUSE = Path("/usr/sbin/clickhouse-server")
CLUSTER = "profiles"


class Port:
    """A free port that stays reserved while its server is down. Both sides set SO_REUSEADDR, so both can bind it."""

    def __init__(self):
        self.holder = socket.socket()
        self.holder.bind(("127.0.0.1", 0))
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.number = self.holder.getsockname()[1]

    def __del__(self):
        self.holder.close()


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()
        self.text = self.body.decode(errors="replace")


class Service:
    """A child process that answers HTTP. It can be killed, and started again on the same port."""

    def __init__(self, log):
        self.port, self.log, self.process = Port(), log, None
        self.url = f"http://127.0.0.1:{self.port.number}"

    def launch(self, command, is_ready, **options):
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        deadline = time.monotonic() + 90
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{command[0]} did not start:\n{self.log.read_text()}")
            time.sleep(0.01)

    def accepts(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port.number)):
            return True
        return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, body=None, headers=None, **parameters):
        query = urllib.parse.urlencode(parameters, doseq=True)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port.number, timeout=150)) as connection:
            connection.request(method, f"{path}?{query}" if query else path, body, headers or {})
            return Reply(connection.getresponse())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Service):
    """`wick serve`. Leaving its `with` block also checks that it has not crashed and that it stops cleanly."""

    def __init__(self, folder, *arguments, wrapper=(), env=None):
        super().__init__(None)
        self.log = folder / f"serve-{self.port.number}.log"
        self.command = [*wrapper, WICK, "serve", "--listen", f"127.0.0.1:{self.port.number}", *arguments]
        self.env = {**os.environ, **(env or {})}

    def start(self):
        self.launch(self.command, lambda: "listening on" in self.log.read_text(), env=self.env)

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.process.terminate()
                assert self.process.wait(60) == 0, self.log.read_text()
        finally:
            self.kill()

    def ingest(self, name, body, status=200, headers=None, **parameters):
        """Pyroscope's `from` is a keyword in Python, so it is given as `start`."""
        if "start" in parameters:
            parameters["from"] = parameters.pop("start")
        data = body.encode() if isinstance(body, str) else body
        reply = self.request("POST", "/ingest", data, headers, name=name, **parameters)
        assert status is None or reply.status == status, f"{reply.status}: {reply.text}"
        return reply

    def json(self, what, **parameters):
        reply = self.request("GET", f"/api/v1/{what}", **parameters)
        assert reply.status == 200, reply.text
        return json.loads(reply.body)

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.request("GET", "/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0


class Engine(Service):
    def sql(self, statement):
        reply = self.request("POST", "/", statement.encode())
        assert reply.status == 200, reply.text
        return reply.text


class CurrentClickHouse(Engine):
    """The current engine, from chdb, behind a small HTTP interface."""

    def __init__(self, folder):
        super().__init__(folder / "chdb.log")
        self.folder = folder
        self.flags = ["--clickhouse", self.url]

    def start(self):
        script = ROOT / "tests" / "programs" / "fleet" / "chdb_server.py"
        self.launch([sys.executable, script, self.port.number, self.folder], self.accepts)


class Shard(Engine):
    """One node of Debian's clickhouse-server."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder / "log")
        self.folder, self.native_port = folder, Port()

    def configure(self, shards):
        members = "".join(
            f"<shard><replica><host>127.0.0.1</host><port>{shard.native_port.number}</port></replica></shard>"
            for shard in shards
        )
        (self.folder / "config.xml").write_text(f"""<yandex>
            <logger><level>error</level><console>1</console></logger> <timezone>UTC</timezone>
            <listen_host>127.0.0.1</listen_host>
            <http_port>{self.port.number}</http_port> <tcp_port>{self.native_port.number}</tcp_port>
            <path>{self.folder}/data/</path> <mark_cache_size>67108864</mark_cache_size>
            <remote_servers><{CLUSTER}>{members}</{CLUSTER}></remote_servers>
            <users_config>config.xml</users_config> <quotas><default/></quotas>
            <profiles><default>
                <connect_timeout_with_failover_ms>10000</connect_timeout_with_failover_ms>
                <max_memory_usage>4000000000</max_memory_usage> <background_pool_size>2</background_pool_size>
            </default></profiles>
            <users><default>
                <password/> <networks><ip>127.0.0.1</ip></networks> <profile>default</profile> <quota>default</quota>
            </default></users>
        </yandex>""")

    def is_up(self):
        return self.accepts() and self.request("GET", "/ping").status == 200

    def start(self):
        self.launch([CLICKHOUSE, f"--config-file={self.folder}/config.xml"], self.is_up, cwd=self.folder)


class Cluster(contextlib.ExitStack):
    def __init__(self, folder, size=2):
        super().__init__()
        self.shards = [Shard(folder / f"shard{number}") for number in range(size)]
        self.flags = [*(f"--clickhouse={shard.url}" for shard in self.shards), "--cluster", CLUSTER]

    def __enter__(self):
        with contextlib.ExitStack() as started:
            for shard in self.shards:
                shard.configure(self.shards)
                started.enter_context(shard)
            self.push(started.pop_all())
        return self

    def sql(self, statement):
        return self.shards[0].sql(statement)
