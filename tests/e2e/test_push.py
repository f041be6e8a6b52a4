"""`wick agent --push`, and totals that stay exact while servers and shards are killed."""

import contextlib
import gzip
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceRequest

from support.fleet import EPOCH, counts
from support.recording import build, running
from support.servers import Cluster, Server
from support.wick import WICK, fold, wait_until, wick

LABELS = ["--label=service=shop", "--label=zone=b"]


def record_and_push(ring, url, *flags):
    """Runs an agent for 0.3 s of its command's CPU time, and returns what it said."""
    return wick("agent", "--dir", ring, "--push", url, *LABELS, *flags, "--", build("spin.c"), 0.3).stderr


def weights(source):
    return fold(source, "--value", "weight", "--group-by", "host")


@contextlib.contextmanager
def receiver(*statuses):
    """Keeps each request's headers and body, and answers with these statuses and then with 200."""
    received, answers = [], itertools.chain(statuses, itertools.repeat(200))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(next(answers))
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}", received
        finally:
            http.shutdown()


@pytest.mark.parametrize("protocol", ["wick", "pyroscope", "otlp"])
def test_a_server_gets_what_the_agent_recorded(tmp_path, protocol):
    (tmp_path / "token").write_text("secret\n")
    token = tmp_path / "token"
    with Server(tmp_path, "--dir", tmp_path / "store", "--write-token-file", token) as server:
        assert "--push-token-file" in record_and_push(tmp_path / "ring", server.url, "--push-format", protocol)
        assert counts(server) == {}
        record_and_push(tmp_path / "ring", server.url, "--push-format", protocol, "--push-token-file", token)
        assert weights(server.url) == weights(tmp_path / "ring")
        assert counts(server, *LABELS) == counts(tmp_path / "ring")
        assert weights(server.url).percent("work") > 50


def test_opentelemetrys_own_decoder_reads_the_push(tmp_path):
    with receiver() as (url, received):
        record_and_push(tmp_path / "ring", f"{url}/v1development/profiles")
    stacks, services = Counter(), set()
    for path, headers, body in received:
        assert (path, headers["Content-Type"]) == ("/v1development/profiles", "application/x-protobuf")
        request = ExportProfilesServiceRequest.FromString(gzip.decompress(body))
        tables, strings = request.dictionary, request.dictionary.string_table
        assert all(table[0] in ("", None) or not table[0].ByteSize() for _, table in tables.ListFields())
        functions = [[tables.function_table[line.function_index] for line in at.lines] for at in tables.location_table]
        for resource in request.resource_profiles:
            services |= {pair.value.string_value for pair in resource.resource.attributes if pair.key == "service.name"}
            [profile] = resource.scope_profiles[0].profiles
            kind = profile.sample_type
            assert (strings[kind.type_strindex], strings[kind.unit_strindex]) == ("cpu", "nanoseconds")
            for sample in profile.samples:
                assert all(0 <= t - profile.time_unix_nano < profile.duration_nano for t in sample.timestamps_unix_nano)
                assert len(sample.timestamps_unix_nano) == len(sample.values)
                keys = {strings[tables.attribute_table[index].key_strindex] for index in sample.attribute_indices}
                assert {"process.pid", "thread.name", "zone"} <= keys
                locations = tables.stack_table[sample.stack_index].location_indices
                leaf_first = [strings[function.name_strindex] for index in locations for function in functions[index]]
                stacks[tuple(reversed(leaf_first))] += sum(sample.values)
    assert stacks == fold(tmp_path / "ring", "--value", "weight")
    assert services == {"shop"}


def test_a_busy_server_is_tried_again_and_a_refused_segment_is_passed_over(tmp_path):
    with receiver(429, 503, 400) as (url, received):
        flags = ["--push", url, "--push-format=pyroscope", "--push-interval=1s"]
        with running(WICK, "agent", "--dir", tmp_path / "ring", *flags, "--", build("spin.c"), 3, "stay") as agent:
            wait_until(lambda: len(received) >= 4, "four requests")
            said = next(line for line in agent.stderr if "will not take" in line)
    first, second, third, fourth = (body for _, _, body in received[:4])
    assert first == second == third != fourth
    assert "HTTP 400" in said


def is_acknowledged(server, sender, number):
    with contextlib.suppress(OSError, HTTPException):
        body = f"main;sender{sender} 1\nmain;step{number} 2\n"
        return server.ingest("other", body, None, start=EPOCH + number).status == 200
    return False


def keep_uploading(server, sender, stop):
    """Retries each upload until it is acknowledged, as a client should. Returns how many there were."""
    for number in itertools.count():
        wait_until(partial(is_acknowledged, server, sender, number), "an upload to be taken", timeout=120)
        if stop.wait(0.02):
            return number + 1


@contextlib.contextmanager
def a_busy_fleet(server, tmp_path):
    """Two agents and four other clients upload meanwhile. Afterwards the server must have just what they recorded."""
    rings, stop = [tmp_path / "ring0", tmp_path / "ring1"], threading.Event()
    with contextlib.ExitStack() as stack:
        flags = ["--push", server.url, "--push-interval=1s", "--max-overhead=0", "-e", "wall", "--", "sleep", 600]
        agents = [stack.enter_context(running(WICK, "agent", "--dir", ring, *flags)) for ring in rings]
        pool = stack.enter_context(ThreadPoolExecutor(4))
        senders = [pool.submit(keep_uploading, server, sender, stop) for sender in range(4)]
        stack.callback(stop.set)
        wait_until(lambda: len(server.json("labels", event="wall")["labels"].get("pid", [])) == 2, "both agents")
        yield agents
        stop.set()
        sent = [sender.result() for sender in senders]
        for agent in agents:
            agent.terminate()
            assert agent.wait(60) == 0

    def has_caught_up(ring):
        return "not all is pushed" not in wick("agent", "--dir", ring, *flags[:-2], "true").stderr

    # The first of these has lost its mark, and so sends everything again.
    for mark in rings[0].glob(".push-*"):
        mark.unlink()
    for ring in rings:
        wait_until(partial(has_caught_up, ring), "the rest of a ring")
    for value in "samples", "weight":
        selection = ["-e", "wall", "--value", value, "--group-by", "pid"]
        assert fold(server.url, *selection) == fold(*rings, *selection)
    others = fold(server.url, "-e", "cpu", "--value", "samples")
    assert [others[("main", f"sender{sender}")] for sender in range(4)] == sent
    assert others.total == 3 * sum(sent)


def wait_for_a_failed_write(server):
    before = server.metric("wick_store_write_failures_total")
    wait_until(lambda: server.metric("wick_store_write_failures_total") > before, "a write to fail")


def test_totals_are_exact_after_the_server_is_killed(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store") as server, a_busy_fleet(server, tmp_path) as agents:
        for _ in range(3):
            wait_until(lambda: server.metric("wick_uploads_total") >= 10, "uploads")
            server.kill()
            server.start()
        server.kill()
        agents.pop().kill()
        next(line for line in agents[0].stderr if "cannot push" in line)
        server.start()
        next(line for line in agents[0].stderr if "caught up" in line)


def test_totals_are_exact_after_the_server_and_then_a_shard_are_killed(tmp_path):
    with Cluster(tmp_path) as cluster, Server(tmp_path, *cluster.flags) as server:
        with a_busy_fleet(server, tmp_path) as agents:
            server.kill()
            server.start()
            wait_until(lambda: server.metric("wick_uploads_total") >= 12, "uploads")
            for shard in cluster.shards[::-1]:
                shard.kill()
                refusal = wick("fold", server.url, status=1)
                assert (refusal.stdout, "ClickHouse" in refusal.stderr) == ("", True)
                assert server.request("GET", "/healthz").status == 503
                wait_for_a_failed_write(server)
                shard.start()
                wait_until(lambda: server.request("GET", "/healthz").status == 200, "the shard")
            assert all(agent.poll() is None for agent in agents)
        assert all(int(shard.sql("SELECT count() FROM wick.samples")) > 0 for shard in cluster.shards)
