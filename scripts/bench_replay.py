"""Times `rule.replay` on 100,000 records, and calls beside it, with the binary in the argument."""

import http.client
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

RECORDS = 100_000
REPEATS = 3
CONFIG = """
[sources.files]
root = "~/project"
[sources.up]
command = {python}
args = ["-c", {server}]
[clients.ann]
toolsets = "ALL"
"""
SERVER = """
import json, sys
tool = {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": [tool],
          "serverInfo": {"name": "up", "version": "1"}, "content": []}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        known = message["method"] in ("initialize", "tools/list", "tools/call", "ping")
        reply = {"result": result} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
# A file tool's path is resolved on the disk for each record, and a server's is not.
CASES = [("a server's tool", "up.look"), ("a file tool", "files.read_file")]


class Admin:
    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def timed(self, method: str, params: dict[str, object]) -> tuple[float, Any]:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        started = time.perf_counter()
        self.connection.request("POST", "/rpc", body.encode(), self.headers)
        answer = self.connection.getresponse().read()
        return time.perf_counter() - started, json.loads(answer)["result"]

    def call_ms(self) -> float:
        time.sleep(0.002)
        seconds, called = self.timed("tool.call", {"client": "ann", "tool": "up.look"})
        assert not called["result"].get("isError"), called
        return seconds * 1000


def fill(database: Path, tool: str) -> None:
    """No two records have the same arguments, and half of them are in `docs`."""
    now = int(time.time() * 1000)
    db = sqlite3.connect(database)
    db.execute("INSERT INTO facets VALUES (1, 'ann', ?, 'call', 'allow', 'ok')", [tool])
    db.executemany(
        "INSERT INTO audit (time_ms, facet, arguments, reasons) VALUES (?, 1, ?, '[]')",
        ((now, f'{{"path":"{("docs", "src")[n % 2]}/{n}.md"}}') for n in range(RECORDS)),
    )
    db.commit()
    db.close()


def measure(name: str, tool: str, operator: Admin, caller: Admin) -> None:
    when = 'has(args.path) && within(args.path, "docs")'
    rules = [{"tools": [tool], "when": when, "then": "ask"}]
    alone = [caller.call_ms() for _ in range(500)][100:]
    times, beside = [], []
    with ThreadPoolExecutor() as pool:
        for _ in range(REPEATS):
            replay = pool.submit(operator.timed, "rule.replay", {"rules": rules})
            while not replay.done():
                beside.append(caller.call_ms())
            seconds, replayed = replay.result()
            assert replayed["total"]["ask"] == RECORDS // 2, replayed
            times.append(seconds)
    calls = " | ".join(f"{statistics.median(ms):.2f} | {max(ms):.1f}" for ms in (alone, beside))
    print(f"| {name} | {statistics.median(times):.1f} | {calls} |", flush=True)


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    print("| Records of | Replay s | Call alone: median ms | Slowest | Beside: median | Slowest |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, tool in CASES:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder, ".toolcrib")
            home.mkdir(0o700)
            Path(folder, "project/docs").mkdir(parents=True)
            config = CONFIG.format(python=json.dumps(sys.executable), server=json.dumps(SERVER))
            (home / "toolcrib.toml").write_text(config)
            env = {"HOME": folder, "PATH": os.defpath}
            subprocess.run([binary, "log"], env=env, check=True, capture_output=True)
            fill(home / "state.db", tool)
            serve = [str(binary), "serve", "--json", "--listen", "127.0.0.1:0"]
            with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE) as gateway:
                try:
                    assert gateway.stdout
                    address = json.loads(gateway.stdout.readline())["url"].removeprefix("http://")
                    token = (home / "admin.token").read_text().strip()
                    measure(name, tool, Admin(address, token), Admin(address, token))
                finally:
                    gateway.terminate()


main()
