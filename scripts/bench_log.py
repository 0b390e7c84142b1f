"""Times `audit.list` on a million records, through the gateway that the argument names."""

import http.client
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RECORDS = 1_000_000
REPEATS = 15
DAY_MS = 86_400_000
NOW_MS = int(time.time() * 1000)
START_MS = NOW_MS - 30 * DAY_MS
ENDS = [("allow", "ok"), ("allow", "error"), ("ask", "ok"), ("ask", "denied"), ("block", "refused")]
WEIGHTS = [88, 4, 4, 1, 3]

# Each with the size that its page must have.
CASES: list[tuple[str, dict[str, str | int], int]] = [
    ("no filter", {}, 100),
    ("a busy client", {"client": "client0"}, 100),
    ("a rare client", {"client": "rare"}, 20),
    ("one tool", {"tool": "source3.tool7"}, 100),
    ("a tool glob", {"tool": "source3.*"}, 100),
    ("a glob with a leading *", {"tool": "*.tool7"}, 100),
    ("an outcome", {"outcome": "block"}, 100),
    ("nearly every record", {"kind": "call"}, 100),
    (
        "client, glob, outcome and a day",
        {
            "client": "client0",
            "tool": "source*",
            "outcome": "ask",
            "sinceMs": START_MS + DAY_MS,
            "untilMs": START_MS + 2 * DAY_MS,
        },
        100,
    ),
    ("nothing: common values that never meet", {"outcome": "block", "status": "ok"}, 0),
    ("nothing: a client after it left", {"client": "early", "sinceMs": NOW_MS - DAY_MS}, 0),
    ("a deep page", {"before": 1000}, 100),
    ("a deep page of nearly every record", {"kind": "call", "before": 1000}, 100),
    ("the largest page", {"outcome": "allow", "limit": 1000}, 1000),
    ("after: the largest page", {"after": RECORDS // 2, "limit": 1000}, 1000),
    ("after: a rare client", {"after": 0, "client": "rare"}, 20),
    ("after: a client that left", {"after": RECORDS // 2, "client": "early"}, 0),
    ("after: the last day", {"after": 0, "sinceMs": NOW_MS - DAY_MS}, 100),
    ("after: all but the first day", {"after": 0, "sinceMs": START_MS + DAY_MS}, 100),
    ("after: nothing", {"after": 0, "outcome": "block", "status": "ok"}, 0),
    ("after: following", {"after": RECORDS - 50, "kind": "call"}, 50),
]


def fill(database: Path) -> None:
    """12 clients call 200 tools evenly over 30 days."""
    chance = random.Random(1)
    facets: dict[tuple[str, ...], int] = {}

    def record(number: int) -> tuple[int, int, int, str]:
        client = f"client{min(int(chance.expovariate(0.5)), 9)}"
        if number % 50_000 == 1:
            client = "rare"
        elif number < RECORDS // 4 and number % 2:
            client = "early"
        tool = f"source{chance.randrange(10)}.tool{chance.randrange(20)}"
        facet = (client, tool, "call", *chance.choices(ENDS, WEIGHTS)[0])
        arguments = f'{{"path":"docs/chapter-{number}.md","query":"{"words " * 15}"}}'
        at = START_MS + number * 30 * DAY_MS // RECORDS
        return number, at, facets.setdefault(facet, len(facets) + 1), arguments

    db = sqlite3.connect(database)
    db.execute("PRAGMA cache_size = -200000")
    db.executemany(
        """INSERT INTO audit (id, time_ms, facet, arguments, reasons, duration_ms, result_bytes)
           VALUES (?, ?, ?, ?, '["no rule matches, and this tool needs no approval"]', 1.5, 900)""",
        map(record, range(1, RECORDS + 1)),
    )
    rows = ((number, *facet) for facet, number in facets.items())
    db.executemany("INSERT INTO facets VALUES (?, ?, ?, ?, ?, ?)", rows)
    db.commit()
    db.close()
    print(f"{RECORDS} records, {len(facets)} combinations, {database.stat().st_size >> 20} MiB\n")


def measure(address: str, token: str) -> None:
    connection = http.client.HTTPConnection(address)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    print("| Filter | Records | Median ms | Slowest ms |\n|---|--:|--:|--:|")
    for name, params, size in CASES:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "audit.list", "params": params})
        times = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            connection.request("POST", "/rpc", body.encode(), headers)
            answer = connection.getresponse().read()
            times.append((time.perf_counter() - started) * 1000)
        found = len(json.loads(answer)["result"]["records"])
        assert found == size, f"{name}: {found} records instead of {size}"
        print(
            f"| {name} | {size} | {statistics.median(times):.1f} | {max(times):.1f} |", flush=True
        )


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, ".toolcrib")
        home.mkdir(0o700)
        (home / "toolcrib.toml").write_text("")
        env = {"HOME": folder, "PATH": os.defpath}
        subprocess.run([binary, "log"], env=env, check=True)
        fill(home / "state.db")
        serve = [str(binary), "serve", "--json", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE) as gateway:
            try:
                assert gateway.stdout
                address = json.loads(gateway.stdout.readline())["url"].removeprefix("http://")
                measure(address, (home / "admin.token").read_text().strip())
            finally:
                gateway.terminate()


main()
