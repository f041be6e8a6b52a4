"""What teams already run, against `wick serve`: Pyroscope's clients, Grafana's calls, OTLP, and Go's /debug/pprof."""

import base64
import gzip
import json
import os
import subprocess
import time
import urllib.request

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceRequest

from support.fleet import EPOCH, PROGRAMS, counts, pyroscope_call
from support.node import find_node
from support.recording import running
from support.servers import Server
from support.wick import TOOLS, fold, shared, wait_until, wick

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
CPU_SAMPLES = "process_cpu:samples:count:cpu:nanoseconds"
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def weights(server, *selection):
    return fold(server.url, "--value", "weight", *selection)


def form(**fields):
    parts = [
        b'--edge\r\nContent-Disposition: form-data; name="%s"; filename="f"\r\n\r\n%s\r\n' % (name.encode(), contents)
        for name, contents in fields.items()
    ]
    return {
        "body": b"".join(parts) + b"--edge--\r\n",
        "headers": {"Content-Type": "multipart/form-data; boundary=edge"},
    }


def pprof_of(folded, tmp_path):
    wick("convert", "-", "-o", tmp_path / "made.pb.gz", stdin=folded)
    return (tmp_path / "made.pb.gz").read_bytes()


def test_folded_is_cpu_unless_something_says_otherwise(server):
    server.ingest("plain", "main;worker 1 5")
    server.ingest("rated.cpu{a.b=c, d = e}", gzip.compress(b"\xef\xbb\xbfmain 5\r\n"), sampleRate=250)
    server.ingest("listed", "main;a\nmain;a\nmain;b\n", format="lines")
    server.ingest("memory", "main;grow 4096\n", units="bytes")
    assert weights(server, "--label", "service=plain") == {("main", "worker 1"): 50_000_000}
    assert weights(server, "--label=service=rated", "--label=a.b=c", "--label=d=e") == {("main",): 20_000_000}
    assert counts(server, "--label", "service=listed") == {"main;a": 2, "main;b": 1}
    assert weights(server, "-e", "alloc") == {("main", "grow"): 4096}
    assert counts(server, "--last", "10m") == counts(server)


def test_times_are_told_apart_by_their_size(server):
    for number, scale in enumerate([1, 10**3, 10**6, 10**9]):
        server.ingest("shop", f"unit{number} 1\n", start=(EPOCH + number) * scale)
    assert counts(server, "--since", EPOCH + 1, "--until", EPOCH + 4) == {"unit1": 1, "unit2": 1, "unit3": 1}


@pytest.mark.parametrize(
    ("file", "name", "event"),
    [
        ("go-cpu-a.pb.gz", "pprof", "cpu"),
        ("go-heap-a.pb.gz", "pprof", "heap"),
        ("asprof-a.jfr", "jfr", "cpu"),
        ("jdk17-a.jfr", "jfr", "alloc"),
        ("pyspy-a.speedscope.json", "speedscope", None),
    ],
)
def test_a_real_file_gives_the_same_stacks_bare_or_in_a_form(server, file, name, event):
    path = shared("profiles", file)
    server.ingest("bare", path.read_bytes(), format=name)
    server.ingest("form", **form(**{"jfr" if name == "jfr" else "profile": gzip.compress(path.read_bytes())}))
    selection = ["-e", event] if event else []
    for service in "bare", "form":
        assert counts(server, f"--label=service={service}", *selection) == counts(path, *selection)


def test_push_from_the_generated_client(server, tmp_path):
    profile = base64.b64encode(pprof_of("main;cart 3\n", tmp_path)).decode()

    def series(service, raw):
        labels = {"__name__": "process_cpu", "service_name": service, "zone": "b"}
        return {"labels": [{"name": k, "value": v} for k, v in labels.items()], "samples": [{"rawProfile": raw}]}

    pyroscope_call(server, "Push", series=[series("shop", profile), series("mail", profile)])
    with pytest.raises(RuntimeError, match="invalid_argument: .*pprof"):
        pyroscope_call(server, "Push", series=[series("never", profile), series("bad", "AAAA")])
    assert counts(server, "--group-by", "service") == {"shop;main;cart": 3, "mail;main;cart": 3}
    assert server.json("labels")["labels"] == {"service": ["mail", "shop"], "zone": ["b"]}


def stacks_of(graph):
    """Reads the levels as Grafana does: a bar belongs to the one above that covers its left edge."""
    stacks, above = {}, [(0, int(graph["total"]), [])]
    for level in graph["levels"]:
        values, right, bars = list(map(int, level["values"])), 0, []
        for gap, total, own, name in zip(*[iter(values)] * 4):
            left, right = right + gap, right + gap + total
            [path] = [[*path, graph["names"][name]] for start, end, path in above if start <= left and right <= end]
            bars.append((left, right, path))
            if own:
                stacks[";".join(path)] = own
        above = bars
    return stacks


def test_the_calls_of_grafanas_data_source(server):
    assert pyroscope_call(server, "ProfileTypes") == {}
    server.ingest("shop{zone=a}", "main 1\nmain;cart 2\nmain;cart;sum 40\nmain;pay;fraud 80\ngc 3\n", start=EPOCH)
    server.ingest("shop{zone=b}", "main;pay 16\n", start=EPOCH + 30)
    server.ingest("mail.inuse_space", "main;queue 4096\n", start=EPOCH + 60)
    during = {"start": EPOCH * 1000, "end": (EPOCH + 60) * 1000}
    shop = {"labelSelector": '{service_name="shop"}', **during}

    types = pyroscope_call(server, "ProfileTypes", **during)["profileTypes"]
    memory = {"memory:inuse_space:bytes:space:bytes", "memory:inuse_objects:count:space:bytes"}
    assert {row["ID"] for row in types} == {CPU, CPU_SAMPLES, *memory}
    assert all(row["ID"].split(":")[:2] == [row["name"], row["sampleType"]] for row in types)
    assert pyroscope_call(server, "LabelNames", matchers=["{}"], **during)["names"] == ["service_name", "zone"]
    assert pyroscope_call(server, "LabelValues", name="service_name", **during)["names"] == ["mail", "shop"]
    only_cpu = [f'{{__profile_type__="{CPU}"}}']
    assert pyroscope_call(server, "LabelValues", name="service_name", matchers=only_cpu)["names"] == ["shop"]

    series = pyroscope_call(server, "SelectSeries", profileTypeID=CPU, step=15, groupBy=["zone"], **shop)["series"]
    assert [(line["labels"], line["points"]) for line in series] == [
        ([{"name": "zone", "value": "a"}], [{"value": 126e7, "timestamp": f"{EPOCH}000"}]),
        ([{"name": "zone", "value": "b"}], [{"value": 16e7, "timestamp": f"{EPOCH + 30}000"}]),
    ]
    graph = pyroscope_call(server, "SelectMergeStacktraces", profileTypeID=CPU_SAMPLES, **shop)["flamegraph"]
    assert stacks_of(graph) == {f"total;{stack}": n for stack, n in counts(server, "--label=service=shop").items()}
    assert (graph["total"], graph["maxSelf"]) == ("142", "80")
    few = pyroscope_call(server, "SelectMergeStacktraces", profileTypeID=CPU_SAMPLES, maxNodes=4, **shop)["flamegraph"]
    assert stacks_of(few) == {
        "total;other": 3,
        "total;main": 1,
        "total;main;other": 42,
        "total;main;pay": 16,
        "total;main;pay;fraud": 80,
    }
    merged = pyroscope_call(server, "SelectMergeProfile", profileTypeID=CPU, **shop)
    assert sum(int(sample["value"][1]) for sample in merged["sample"]) == 142 * 10**7
    assert pyroscope_call(server, "GetProfileStats")["oldestProfileTime"] == f"{EPOCH}000"
    assert "total" not in pyroscope_call(server, "SelectMergeStacktraces", profileTypeID=CPU, end=1000)["flamegraph"]

    for method, request, message in [
        ("SelectMergeStacktraces", {"profileTypeID": CPU, "labelSelector": "{zone=a}"}, "invalid_argument"),
        ("SelectMergeStacktraces", {"profileTypeID": CPU, "spanSelector": ["1"]}, "cannot select by span"),
        ("SelectHeatmap", {}, "unimplemented"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            pyroscope_call(server, method, **request)


def test_the_real_node_client(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store", env={"WICK_WRITE_TOKEN": "secret"}) as server:
        environment = {**os.environ, "NODE_PATH": str(TOOLS / "pyroscope-node" / "node_modules")}
        command = [find_node(), PROGRAMS / "node-service" / "service.js", server.url, "secret"]
        cart = ["--label=service=cart", "--label=region=north"]
        with running(*command, env=environment):
            wait_until(lambda: weights(server, *cart, "-e", "heap").having("loadCatalog"), "a heap profile")
            wait_until(lambda: weights(server, *cart, "-e", "cpu").having("renderCart"), "a CPU profile")
        assert weights(server, *cart, "-e", "wall", "--label=route=checkout").having("renderCart")
        assert server.metric('wick_http_responses_total{code="400"}') == 0


def otlp_request(*profiles):
    strings = ["", "samples", "count", "cpu", "nanoseconds", "main", "tally", "app/ledger.py", "thread.name", "libc.so"]
    dictionary = {
        "stringTable": strings,
        "mappingTable": [{}, {"memoryStart": 0x1000, "filenameStrindex": 9}],
        "functionTable": [{}, {"nameStrindex": 5}, {"nameStrindex": 6, "filenameStrindex": 7}],
        "locationTable": [
            {},
            {"lines": [{"functionIndex": 2}, {"functionIndex": 1}]},
            {"mappingIndex": 1, "address": 0x1234},
        ],
        "attributeTable": [{}, {"keyStrindex": 8, "value": {"stringValue": "worker"}}],
        "stackTable": [{}, {"locationIndices": [1]}, {"locationIndices": [2, 1]}],
    }
    common = {"periodType": {"typeStrindex": 3, "unitStrindex": 4}, "period": 1000, "timeUnixNano": EPOCH * 10**9}
    resource = {
        "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "ledger"}}]},
        "scopeProfiles": [{"profiles": [common | profile for profile in profiles]}],
    }
    request = ParseDict({"dictionary": dictionary, "resourceProfiles": [resource]}, ExportProfilesServiceRequest())
    return request.SerializeToString()


def test_otlp_from_opentelemetrys_own_encoder(server):
    def send(body, headers=PROTOBUF):
        return server.request("POST", "/v1development/profiles", body, headers)

    counted, weighed = ({"sampleType": {"typeStrindex": n, "unitStrindex": n + 1}} for n in (1, 3))
    timed = [{"stackIndex": 2, "attributeIndices": [1], "timestampsUnixNano": [EPOCH * 10**9 + n for n in range(3)]}]
    body = otlp_request(counted | {"samples": timed})
    assert send(gzip.compress(body), PROTOBUF | {"Content-Encoding": "gzip"}).status == 200
    assert send(body).status == 200
    both = [kind | {"samples": [{"stackIndex": 1, "values": [n]}]} for kind, n in [(counted, 7), (weighed, 7000)]]
    assert send(otlp_request(*both)).status == 200
    stored = {"main;tally (ledger.py);libc.so+0x234": 3, "main;tally (ledger.py)": 7}
    assert counts(server, "--label=service=ledger") == stored
    assert weights(server, "--label=thread=worker").total == 3000

    # As v1.9.0 numbered its fields, the values are where the attributes now are.
    older = send(otlp_request(weighed | {"samples": [{"stackIndex": 1, "attributeIndices": [1]}]}))
    assert (older.status, "v1.10.0" in older.text) == (400, True)
    assert send(otlp_request(weighed | {"samples": [{"stackIndex": 9, "values": [1]}]})).status == 400
    assert send(body[:-5]).status == 400
    assert send(json.dumps({}).encode(), {"Content-Type": "application/json"}).status == 415
    assert counts(server) == stored


@pytest.fixture
def go_service(tmp_path):
    subprocess.run(["go", "build", "-o", tmp_path / "service", PROGRAMS / "go-service" / "main.go"], check=True)
    with running(tmp_path / "service") as process:
        url = process.stdout.readline().strip()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        yield url, lambda path: direct.open(url + path, timeout=120).read()


def cached_mib(server, kind):
    """Rounded down, because Go's runtime charges a few bytes of its own to the same function."""
    return weights(server, "-e", kind).ending_in("main.fillCache").total >> 20


def test_scrapes_go_and_stores_only_what_is_new_in_cumulative_profiles(go_service, tmp_path):
    url, get = go_service
    get("/fill")
    scrape = ["--scrape", f"basket{{version=1.4}}={url}", "--scrape-interval", "1s"]
    with Server(tmp_path, "--dir", tmp_path / "store", *scrape) as server:

        def has_cpu():
            get("/price")
            time.sleep(0.1)
            return weights(server, "-e", "cpu", "--label=service=basket", "--label=version=1.4").having("priceBasket")

        wait_until(has_cpu, "a CPU profile")
        assert cached_mib(server, "alloc") == 0
        assert cached_mib(server, "heap") >= 8
        get("/fill")
        rounds = server.metric("wick_scrapes_total")
        wait_until(lambda: server.metric("wick_scrapes_total") >= rounds + 3, "two more whole rounds")
        assert cached_mib(server, "alloc") == 8
        assert server.metric("wick_scrape_failures_total") == 0


def test_a_sum_of_snapshots_says_that_it_is_one(server):
    for second in 0, 10, 20:
        server.ingest("shop.inuse_space", "main;cache 4096\n", start=EPOCH + second)
    server.ingest("shop", "main;cart 1\n", start=EPOCH)
    summed = wick("fold", server.url, "-e", "heap")
    assert summed.stdout == "main;cache 12288\n" and "heap adds up every snapshot" in summed.stderr
    assert fold(server.url, "-e", "heap", "--since", EPOCH + 5, "--until", EPOCH + 15) == {("main", "cache"): 4096}
    assert "snapshot" not in wick("fold", server.url).stderr


def test_a_form_with_the_previous_profile_stores_the_difference(go_service, server):
    _, get = go_service
    earlier, later = (get("/fill") + get("/debug/pprof/heap") for _ in range(2))
    server.ingest("basket", **form(profile=later, prev_profile=earlier, sample_type_config=b"{}"))
    assert cached_mib(server, "alloc") == 8
    assert cached_mib(server, "heap") == 16
