"""Who may do what, and what happens to requests that are malformed, too large or too many."""

import base64
import gzip
import os
import re
import signal
import socket
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

from support.fleet import DATABASES, EPOCH, counts
from support.servers import Port, Server
from support.wick import WICK, wick

TOKENS = {"WICK_WRITE_TOKEN": "for-writing", "WICK_READ_TOKEN": "for-reading"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_token_opens_its_own_half(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffor-writing\r\n")
    flags = ["--dir", tmp_path / "store", "--write-token-file", tmp_path / "token"]
    with Server(tmp_path, *flags, env={"WICK_READ_TOKEN": "for-reading"}) as server:
        for wrong in {}, bearer("for-reading"), bearer("for-writin"), bearer("for-writingfor-writing"), bearer(""):
            assert "Basic" in server.ingest("shop", "no 1\n", 401, wrong).headers["WWW-Authenticate"]
        for path in "/api/v1/chunks", "/push.v1.PusherService/Push", "/v1development/profiles":
            assert server.request("POST", path, b"", bearer("for-reading")).status == 401
        server.ingest("shop", "bearer 1\n", 200, bearer("for-writing"))
        server.ingest("shop", "basic 1\n", 200, {"Authorization": b"Basic " + base64.b64encode(b"any:for-writing")})

        for path in "/", "/metrics", *(f"/api/v1/{what}" for what in ["kinds", "labels", "series", "profile", "view"]):
            statuses = [server.request("GET", path, None, bearer(token)).status for token in TOKENS.values()]
            assert statuses == [401, 200], path
        assert server.request("POST", "/querier.v1.QuerierService/ProfileTypes", b"").status == 401
        assert server.request("GET", "/healthz").status == 200

        assert "WICK_READ_TOKEN" in wick("top", server.url, status=1).stderr
        assert counts(server, env=os.environ | TOKENS) == {"bearer": 1, "basic": 1}
        assert counts(server.url.replace("//", "//me:for-reading@")) == {"bearer": 1, "basic": 1}
        assert "guess" not in wick("top", server.url.replace("//", "//me:guess@"), status=1).stderr


def test_a_web_page_cannot_use_a_server_on_loopback(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store", "--allow-host", "profiles.example") as server:
        for host, status in [
            ("localhost:1", 200),
            ("[::1]:1", 200),
            ("profiles.example", 200),
            ("other.example", 403),
            ("127.0.0.1.other.example", 403),
        ]:
            assert server.request("GET", "/api/v1/kinds", None, {"Host": host}).status == status, host
        server.ingest("shop", "no 1\n", 403, {"Origin": "https://other.example"})
        assert counts(server) == {}


@pytest.mark.parametrize("given", [[], ["WICK_READ_TOKEN"], ["WICK_WRITE_TOKEN"]])
def test_any_other_address_is_refused_without_both_tokens(tmp_path, given):
    environment = os.environ | {name: TOKENS[name] for name in given}
    result = wick("serve", "--listen", "0.0.0.0:0", "--dir", tmp_path / "store", status=2, env=environment, timeout=30)
    assert "token" in result.stderr
    assert not (tmp_path / "store").exists()


def test_tls(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    extra = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *extra], check=True, capture_output=True)
    with Server(tmp_path, "--dir", tmp_path / "store") as server:
        server.ingest("shop", "main 1\n")
    flags = ["--dir", tmp_path / "store", "--tls-cert", certificate]
    with Server(tmp_path, *flags, "--tls-key", key) as server:
        url = server.url.replace("http:", "https:")
        assert counts(url, env=os.environ | {"SSL_CERT_FILE": str(certificate)}) == {"main": 1}
        assert "certificate" in wick("top", url, status=1).stderr
    assert "PEM" in wick("serve", "--listen=127.0.0.1:0", *flags, "--tls-key", certificate, status=1).stderr


def test_a_body_over_either_limit_gets_413(tmp_path):
    with Server(tmp_path, "--dir", tmp_path / "store", "--max-body", "64K") as server:
        line = b"main 1\n"
        assert "--max-body" in server.ingest("shop", line * 2_000_000, 413).text
        assert "--max-body" in server.ingest("shop", iter([line * 5000] * 3), 413).text
        bomb = gzip.compress(line * 2_000_000)
        assert "--max-unpacked" in server.ingest("shop", bomb, 413).text
        assert "--max-unpacked" in server.ingest("shop", gzip.compress(bomb), 413).text
        assert server.request("POST", "/v1development/profiles", bomb).status == 413
        many = "".join(f"main;{'long' * 100}{i} 1\n" for i in range(1000))
        wick("convert", "-", "-o", tmp_path / "large.wick", stdin=many)
        assert server.request("POST", "/api/v1/chunks", (tmp_path / "large.wick").read_bytes()).status == 413
        with socket.create_connection(("127.0.0.1", server.port.number), timeout=60) as client:
            client.sendall(b"POST /ingest?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 413"
        assert counts(server) == {}
        server.ingest("shop", line * 9000)


def test_a_malformed_upload_gets_400_with_the_reason_and_stores_nothing(server, tmp_path):
    sound = "main;cart 3\n"
    for name, body, parameters, reason in [
        ("", sound, {}, "name"),
        ("shop{zone}", sound, {}, "KEY=VALUE"),
        ("shop{zone=a", sound, {}, "name"),
        ("shop", "", {}, "empty"),
        ("shop", sound + "no count here\n" + sound, {}, "line 2"),
        ("shop", sound + "main -1\n", {}, "line 2"),
        ("shop", "main 99999999999999999999\n", {}, "63 bits"),
        ("shop", gzip.compress(sound.encode())[:-4], {}, "cut"),
        ("shop", sound, {"format": "pprof"}, "pprof"),
        ("shop", sound, {"format": "jfr"}, "chunk"),
        ("shop", sound, {"format": "perf.data"}, "format"),
        ("shop", sound, {"start": "soon"}, "from"),
        ("shop", sound, {"start": 99999999999}, "2100"),
        ("shop", sound, {"sampleRate": "fast"}, "sampleRate"),
        (
            "shop",
            "--edge\r\n\r\ncut",
            {"headers": {"Content-Type": "multipart/form-data; boundary=edge"}},
            "ends early",
        ),
    ]:
        assert reason in server.ingest(name, body, 400, **parameters).text
    wick("convert", "-", "-o", tmp_path / "sound.wick", stdin=sound)
    chunk = (tmp_path / "sound.wick").read_bytes()
    for body in chunk + chunk[:-1], chunk + chunk[:-1] + bytes([chunk[-1] ^ 1]), sound.encode():
        assert server.request("POST", "/api/v1/chunks", body).status == 400
    assert list((tmp_path / "store").iterdir()) == []
    assert server.metric("wick_uploads_total") == 0


def test_a_bad_query_says_what_is_wrong(server):
    for path, parameters, status, reason in [
        ("/api/v1/profile", {"since": "soon"}, 400, "since"),
        ("/api/v1/profile", {"since": EPOCH, "until": EPOCH}, 400, "not after"),
        ("/api/v1/profile", {"label": "zone"}, 400, "KEY=VALUE"),
        ("/api/v1/profile", {"format": "jfr"}, 400, "format"),
        ("/api/v1/series", {"last": "30d", "step": "1s"}, 400, "step"),
        ("/ingest", {}, 405, "POST"),
        ("/../store", {}, 404, "no such path"),
    ]:
        reply = server.request("GET", path, **parameters)
        assert (reply.status, reason in reply.text) == (status, True), reply.text
    assert "wick serve" in wick("top", f"{server.url}/elsewhere", status=1).stderr
    nobody = Port()
    assert "running" in wick("top", f"http://127.0.0.1:{nobody.number}", status=1).stderr


def test_overload_gets_429_and_a_stop_waits_for_what_was_accepted(cluster, tmp_path):
    flags = [*cluster.flags, "--database", next(DATABASES), "--max-pending", "3"]
    with Server(tmp_path, *flags) as server, ThreadPoolExecutor(4) as pool:
        stalled = cluster.shards[0].process
        stalled.send_signal(signal.SIGSTOP)
        try:
            uploads = [pool.submit(server.ingest, "shop", f"upload{i} 1\n", None) for i in range(4)]
            [refused], waiting = wait(uploads, return_when=FIRST_COMPLETED)
            assert (refused.result().status, "Retry-After" in refused.result().headers) == (429, True)
            assert server.metric("wick_pending_uploads") == 3
            server.process.terminate()
        finally:
            stalled.send_signal(signal.SIGCONT)
        assert [upload.result().status for upload in waiting] == [200] * 3
        assert server.process.wait(60) == 0
        server.start()
        assert sum(counts(server).values()) == 3


def test_metrics_are_prometheus_text(server):
    server.ingest("shop", "main;a 2\nmain;b 3\n")
    assert [server.metric(f"wick_{name}_total") for name in ["uploads", "stack_entries", "samples"]] == [1, 2, 5]
    for line in server.request("GET", "/metrics").text.splitlines():
        assert re.fullmatch(r'# HELP \w+ .+|# TYPE \w+ (counter|gauge)|\w+(\{code="\d+"\})? [\d.]+', line)


def test_the_http_libraries_are_not_loaded_at_start():
    libraries = subprocess.run(["ldd", WICK], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in libraries
    assert not re.search("curl|microhttpd|gnutls|libssl", libraries)
