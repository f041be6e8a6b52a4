"""What every store must do alike: a folder, two ClickHouse shards, and the current ClickHouse engine."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from support.fleet import DATABASES, EPOCH, counts, pyroscope_call
from support.pprof import pprof, sample
from support.servers import Server
from support.wick import ROOT, fold, wait_until, wick, wick_json

FIXTURES = ROOT / "tests" / "fixtures" / "stores"
CPU = "process_cpu:samples:count:cpu:nanoseconds"
ODD_VALUE = "x'); DROP TABLE samples; -- \\ ../../é %s.*"


def upload_all(server, uploads):
    with ThreadPoolExecutor(len(uploads)) as pool:
        for done in [pool.submit(server.ingest, name, body, start=start) for name, body, start in uploads]:
            done.result()


def upload_a_small_fleet(server):
    upload_all(
        server,
        [
            ("shop{host=a,version=1.4}", "main;cart 3\nmain;pay 1\n", EPOCH),
            ("shop{host=b,version=1.4}", "main;cart 10\n", EPOCH + 10),
            ("shop{host=a,version=1.5}", "main;cart 100\nmain;pay;fraud 200\n", EPOCH + 86400),
            ("mail{host=c}", "main;send 1000\n", EPOCH + 3600),
            (f"mail{{host={ODD_VALUE},{ODD_VALUE}=1}}", "main;<odd> 'name' 5\n", EPOCH + 3600),
            ("mail.alloc_space{host=c}", "main;buffer 9007199254740993\n", EPOCH),
        ],
    )


def check_the_small_fleet(server):
    everything = {"main;cart": 113, "main;pay": 1, "main;pay;fraud": 200, "main;send": 1000, "main;<odd> 'name'": 5}
    assert counts(server) == everything
    assert fold(server.url, "-e", "alloc", "--value", "weight") == {("main", "buffer"): 9007199254740993}
    assert counts(server, "--label", "service=shop", "--label", "host=b") == {"main;cart": 10}


def test_selects_merges_and_lists(store, tmp_path):
    with Server(tmp_path, *store) as server:
        assert counts(server) == {}
        upload_a_small_fleet(server)
        check_the_small_fleet(server)
        assert counts(server, "--label", f"host={ODD_VALUE}") == {"main;<odd> 'name'": 5}
        assert sum(counts(server, "--label", f"host={ODD_VALUE}", "--label", "host=b").values()) == 15
        assert sum(counts(server, "--label", "version=").values()) == 1005
        assert counts(server, "--since", EPOCH + 10, "--until", EPOCH + 3600) == {"main;cart": 10}
        assert counts(server, "--since", "30m", "--label", "version=1.4") == {}
        assert counts(server, "--group-by", "version", "--focus", "cart") == {"1.4;main;cart": 13, "1.5;main;cart": 100}
        cpu = wick_json("info", server.url)["kinds"]["cpu"]
        assert (cpu["samples"], cpu["weight"], cpu["unit"]) == (1319, 1319 * 10**7, "nanoseconds")

        labels = server.json("labels", label="service=shop")["labels"]
        assert labels == {"host": ["a", "b"], "service": ["shop"], "version": ["1.4", "1.5"]}
        chart = server.json("series", since=EPOCH, until=EPOCH + 7200, step="1h", group_by="service")
        assert [(line["labels"], line["points"]) for line in chart["series"]] == [
            ({"service": "mail"}, [[(EPOCH + 3600) * 1000, 1005 * 10**7]]),
            ({"service": "shop"}, [[EPOCH * 1000, 14 * 10**7]]),
        ]
        for selector, total in [('{service_name=~"sh.p|x", host!="a"}', 10), ('{version!~"1.[45]", host=~"c?"}', 1000)]:
            reply = pyroscope_call(server, "SelectMergeStacktraces", profileTypeID=CPU, labelSelector=selector)
            assert int(reply["flamegraph"]["total"]) == total
        series = pyroscope_call(server, "Series", matchers=['{host="b"}'])["labelsSet"]
        assert {"name": "version", "value": "1.4"} in series[0]["labels"]


def test_many_stacks_and_the_bytes_that_io_moved(store, tmp_path):
    many = {f"main;level{i % 50};leaf{i}": i + 1 for i in range(1500)}
    terms = ["", "samples", "count", "io", "nanoseconds", "io_bytes_moved", "bytes", "main", "read"]
    io = pprof(sample([8000], [2, 31, 4096]), strings=terms, functions=[8], types=[(1, 2), (3, 4), (5, 6)])
    with Server(tmp_path, *store) as server:
        folded = "".join(f"{stack} {count}\n" for stack, count in many.items())
        upload_all(server, [("shop", folded, EPOCH), ("shop", io, EPOCH)])
        assert counts(server) == many
        values = [fold(server.url, "-e", "io", "--value", value) for value in ["samples", "weight", "bytes"]]
        assert values == [{("read",): 2}, {("read",): 31}, {("read",): 4096}]


def test_an_upload_sent_again_counts_once_even_after_a_kill(store, tmp_path):
    upload = ("shop{host=a}", "main;cart 3\n", EPOCH)
    with Server(tmp_path, *store) as server:
        upload_all(server, [upload] * 4 + [("shop{host=b}", *upload[1:])])
        server.kill()
        server.start()
        assert counts(server) == {"main;cart": 6}
        upload_all(server, [upload, (*upload[:2], EPOCH + 10)])
        assert counts(server) == {"main;cart": 9}


def test_forgets_what_is_older_than_max_age(store, tmp_path):
    now = int(time.time())
    with Server(tmp_path, *store) as server:
        upload_all(server, [("shop", "old 1\n", now - 9 * 86400), ("shop", "new 2\n", now - 60)])
    with Server(tmp_path, *store, "--max-age", "3d") as server:
        assert counts(server) == {"new": 2}
        assert "--max-age" in server.ingest("shop", "late 1\n", status=400, start=now - 5 * 86400).text
        if "--dir" in store:
            wait_until(lambda: len(list(store[1].iterdir())) == 1, "the old segment to be deleted")
            return
        with Server(tmp_path, *store) as unlimited:
            wait_until(lambda: counts(unlimited, status=None) == {"new": 2}, "the old day to be dropped")


def test_reads_a_folder_of_the_first_version(tmp_path):
    assert counts(FIXTURES / "folder-1", "--last=1h", "--group-by=host", "--focus=cart") == {"a;main;cart": 100}
    assert counts(FIXTURES / "folder-1", "--label=host=b") == {"main;cart": 10}
    shutil.copytree(FIXTURES / "folder-1", tmp_path / "store")
    with Server(tmp_path, "--dir", tmp_path / "store") as server:
        check_the_small_fleet(server)
        upload_a_small_fleet(server)
        check_the_small_fleet(server)


def test_reads_tables_of_the_first_schema(current_clickhouse, tmp_path):
    for statement in (FIXTURES / "clickhouse-1.sql").read_text().split(";\n")[:-1]:
        current_clickhouse.sql(statement)
    with Server(tmp_path, *current_clickhouse.flags) as server:
        check_the_small_fleet(server)
        upload_a_small_fleet(server)
        check_the_small_fleet(server)
    current_clickhouse.sql("INSERT INTO wick.migrations VALUES (99)")
    assert "from a newer wick" in wick("serve", "--listen=127.0.0.1:0", *current_clickhouse.flags, status=1).stderr


def test_a_sharded_database_is_never_read_through_one_shard(cluster, tmp_path):
    database = ["--database", next(DATABASES)]
    with Server(tmp_path, *cluster.flags, *database):
        pass
    one_node = ["serve", "--listen=127.0.0.1:0", cluster.flags[0], *database]
    assert "--cluster" in wick(*one_node, status=2).stderr
    assert "has 2 nodes" in wick(*one_node, *cluster.flags[-2:], status=2).stderr
    assert "no cluster 'other'" in wick(*one_node, "--cluster", "other", status=1).stderr


def test_a_folder_stays_under_max_size_and_keeps_the_newest(tmp_path):
    folder = tmp_path / "store"
    with Server(tmp_path, "--dir", folder, "--max-size", "40K") as server:
        for number in range(40):
            server.ingest(
                "shop", "".join(f"upload{number};f{number}_{i} 1\n" for i in range(100)), start=EPOCH + number
            )
            assert sum(file.stat().st_size for file in folder.iterdir()) <= 40 << 10
        kept = {stack.split(";")[0] for stack in counts(server)}
        assert 10 < len(kept) < 40
        assert kept == {f"upload{number}" for number in range(40 - len(kept), 40)}
        assert "in use" in wick("serve", "--listen=127.0.0.1:0", "--dir", folder, status=1).stderr


def test_a_torn_segment_loses_only_its_tail_and_damage_is_reported(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store") as server:
        for number in range(3):
            server.ingest("shop", f"step{number} 1\n", start=EPOCH)
        server.kill()
        [segment] = (tmp_path / "store").iterdir()
        whole = segment.read_bytes()
        segment.write_bytes(whole[:-3])
        server.start()
        assert counts(server) == {"step0": 1, "step1": 1}
        server.ingest("shop", "step2 1\n", start=EPOCH)
        assert counts(server) == {"step0": 1, "step1": 1, "step2": 1}
        segment.write_bytes(whole.replace(b"step1", b"stepX"))
        assert "damaged" in wick("fold", server.url).stderr


def test_a_write_that_fails_is_not_acknowledged(tmp_path):
    large = "".join(f"function{i} 1\n" for i in range(2000))
    with Server(tmp_path, "--dir", tmp_path / "store", wrapper=["prlimit", "--fsize=4096"]) as server:
        server.ingest("shop", "before 1\n", start=EPOCH)
        assert "cannot store" in server.ingest("shop", large, status=503, start=EPOCH).text
        server.ingest("shop", "after 1\n", start=EPOCH)
        assert counts(server) == {"before": 1, "after": 1}
        assert server.metric("wick_store_write_failures_total") == 1
