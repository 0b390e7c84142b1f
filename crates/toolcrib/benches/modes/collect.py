"""Gathers the tool definitions of the servers in servers.toml into target/tool-corpus.

    collect.py install    fetches the packages, which needs npm and a network
    collect.py list       starts each server in an empty home, lists its tools and calls none

The definitions are their authors' work, and so stay out of the repository.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[3] / "target" / "tool-corpus"
PACKAGES = CORPUS / "packages"
DEADLINE_SECONDS = 120

Json = dict[str, Any]


def install(servers: dict[str, Json]) -> None:
    npm, pypi = ([it[key] for it in servers.values() if key in it] for key in ("npm", "pypi"))
    PACKAGES.mkdir(parents=True, exist_ok=True)
    commands: list[list[str | Path]] = [
        ["npm", "install", "--prefix", PACKAGES, "--ignore-scripts", "--no-audit", *npm],
        [sys.executable, "-m", "venv", PACKAGES / "venv"],
        [PACKAGES / "venv/bin/pip", "install", "--quiet", "--no-compile", *pypi],
    ]
    for command in commands:
        subprocess.run(command, check=True)


def converse(child: subprocess.Popen[str]) -> list[Json]:
    def send(message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=child.stdin, flush=True)

    def request(method: str, params: Json) -> Json:
        send({"id": method, "method": method, "params": params})
        for line in child.stdout or ():
            if line.startswith("{") and (answer := json.loads(line)).get("id") == method:
                return dict(answer["result"])
        sys.exit(f"error: {child.args!r} did not answer {method}")

    client = {"name": "collect", "version": "1"}
    request(
        "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    )
    send({"method": "notifications/initialized"})
    page = request("tools/list", {})
    tools: list[Json] = page["tools"]
    while cursor := page.get("nextCursor"):
        page = request("tools/list", {"cursor": cursor})
        tools += page["tools"]
    return tools


def tools_of(server: Json) -> list[Json]:
    path = f"{PACKAGES}/node_modules/.bin:{PACKAGES}/venv/bin:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": path, **server.get("env", {})}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            server["command"], cwd=home, env=env, stdin=pipe, stdout=pipe, encoding="utf-8"
        ) as child:
            deadline = threading.Timer(DEADLINE_SECONDS, child.kill)
            deadline.start()
            try:
                return converse(child)
            finally:
                deadline.cancel()
                child.kill()


def main() -> None:
    servers = tomllib.loads((HERE / "servers.toml").read_text())
    match sys.argv[1:]:
        case ["install"]:
            install(servers)
        case ["list"]:
            tools = {name: tools_of(server) for name, server in servers.items()}
            (CORPUS / "tools.json").write_text(json.dumps(tools))
            print(f"{sum(map(len, tools.values()))} tools of {len(tools)} servers")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
