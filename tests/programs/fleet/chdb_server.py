"""As much of ClickHouse's HTTP interface as wick uses, in front of chdb: chdb_server.py PORT FOLDER."""

import sys
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from chdb.session import Session

FOLDER = Path(sys.argv[2])
SESSION = Session(str(FOLDER / "data"))
ONE_AT_A_TIME = threading.Lock()
HTTP_ONLY_SETTINGS = {"wait_end_of_query", "buffer_size"}


def run(settings, body):
    statement = settings.pop("query", None)
    for name in settings.keys() - HTTP_ONLY_SETTINGS:
        SESSION.query(f"SET {name} = {settings[name]}")
    if statement:
        (FOLDER / "rows").write_bytes(body)
        statement = statement.replace(" FORMAT ", f" FROM INFILE '{FOLDER}/rows' FORMAT ")
        return SESSION.query(statement).bytes()
    text = body.decode()
    return SESSION.query(text, "RowBinary" if text.endswith("FORMAT RowBinary") else "TSV").bytes()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        settings = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            with ONE_AT_A_TIME:
                status, reply = 200, run(settings, body)
        except RuntimeError as error:
            status, reply = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
