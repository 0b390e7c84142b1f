"""backfill.py DATABASE COUNT: adds made-up calls to the audit log, spread over the last day."""

import json
import math
import random
import sqlite3
import sys
import time

DAY_MS = 86_400_000
# Client, tool, outcome, status, and how common that is.
KINDS = [
    ("coding-agent", "files.read_file", "allow", "ok", 40),
    ("coding-agent", "git.git_diff", "allow", "ok", 20),
    ("reviewer", "tracker.search_issues", "allow", "ok", 20),
    ("reviewer", "tracker.get_issue", "allow", "error", 2),
    ("ci", "files.write_file", "block", "refused", 6),
]

random.seed(1)
count, now = int(sys.argv[2]), time.time() * 1000
hours = random.choices(range(24), [1.3 + math.sin(hour / 3.5) for hour in range(24)], k=count)
times = sorted(int(now - 60_000 - (hour + random.random()) * (DAY_MS / 24 - 9000)) for hour in hours)

with sqlite3.connect(sys.argv[1], timeout=30) as db:
    facets = [
        db.execute(
            "INSERT INTO facets VALUES (NULL, ?, ?, 'call', ?, ?) "
            "ON CONFLICT DO UPDATE SET kind = kind RETURNING id, status",
            kind[:4],
        ).fetchone()
        for kind in KINDS
    ]
    chosen = random.choices(facets, [kind[4] for kind in KINDS], k=count)
    db.executemany(
        "INSERT INTO audit (time_ms, facet, arguments, reasons, duration_ms) VALUES (?, ?, ?, '[]', ?)",
        (
            (at, facet, json.dumps({"n": n}), None if status == "refused" else random.lognormvariate(3, 0.7))
            for n, (at, (facet, status)) in enumerate(zip(times, chosen))
        ),
    )
