"""Prints the linker script that gathers the functions which a gateway runs, as callgrind sees them.

The arguments are toolcrib-bench, and a release build of toolcrib with its symbols.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

# A function that is called this often in one run is taken to be on every call's way.
OFTEN = 300
# The others are named by their beginning, which keeps the list short and takes in their neighbours.
PREFIX_LENGTH = 32
CALLS = re.compile(r"^cfn=([\w$.]+)\ncalls=(\d+)", re.MULTILINE)
# It changes with every compiler and dependency.
HASH = re.compile(r"17h[0-9a-f]{16}E.*")


def count_calls(bench: str, toolcrib: Path, era: str, over: str) -> Counter[str]:
    calls: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        # Dumps are frequent, since the gateway is killed and writes no last one.
        flags = "--demangle=no --compress-strings=no --separate-recs=1 --dump-every-bb=5000000"
        rest = shlex.join([f"--callgrind-out-file={folder}/dump.%p", str(toolcrib)])
        wrapper = Path(folder, "toolcrib")
        wrapper.write_text(f'#!/bin/sh\nexec valgrind -q --tool=callgrind {flags} {rest} "$@"\n')
        wrapper.chmod(0o700)
        load = f"speed --proxies toolcrib --workloads echo --runs 1 --seconds 5 --eras {era}"
        command = [bench, "--toolcrib", str(wrapper), *load.split(), "--over", over]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for dump in Path(folder).glob("dump.*"):
            for name, count in CALLS.findall(dump.read_text()):
                calls[HASH.sub("", name)] += int(count)
    return calls


def group(title: str, names: Iterable[str]) -> str:
    patterns = "".join(f".text.{name}*\n" for name in sorted(names))
    return f"/* {title} */\n*(\n{patterns})\n"


def main() -> None:
    bench, toolcrib = sys.argv[1], Path(sys.argv[2]).resolve()
    calls = count_calls(bench, toolcrib, "modern", "http")
    calls |= count_calls(bench, toolcrib, "legacy", "http")
    calls |= count_calls(bench, toolcrib, "legacy", "stdio")
    often = {name for name, count in calls.items() if count >= OFTEN}
    seldom = {name[:PREFIX_LENGTH] for name in calls.keys() - often}
    print("/* Written by `scripts/bench layout`. See build.rs. */")
    groups = group("On every call's way", often) + group("Starting, and the rest", seldom)
    print(f"SECTIONS {{ .text.used : {{\n{groups}}} }} INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
