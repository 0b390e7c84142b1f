"""A 2026-07-28 server on the official Python SDK.

Speaks over stdio, or with `--http` on a free loopback port, which it prints. With `--legacy`
too, it turns away the requests of 2026-07-28, so that clients open a session.
"""

import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

server = MCPServer("upstream", log_level="WARNING")
READS = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READS)
def revision(context: Context) -> str:
    """Tells which revision of MCP this call arrived in."""
    return str(context.protocol_version)


@server.tool(annotations=READS)
def greet(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})]) -> str:
    """Greets someone. Over HTTP, the SDK demands that a header mirrors the name."""
    return f"Hello, {name}"


@server.tool(annotations=READS)
async def count(to: int, context: Context) -> int:
    """Counts, and reports each number as progress."""
    for number in range(1, to + 1):
        await context.report_progress(number, to)
    return to


class Person(BaseModel):
    name: str


def ask_name() -> Elicit[Person]:
    return Elicit("Who are you?", Person)


@server.tool(annotations=READS, structured_output=False)
def interview(person: Annotated[Person, Resolve(ask_name)]) -> str:
    """Asks the caller's user for a name, through `input_required`."""
    return f"Hello, {person.name}"


cancellations: list[anyio.Event] = []


@server.tool(annotations=READS)
async def wait(context: Context) -> None:
    """Reports that it has begun, and runs until it is cancelled."""
    cancellations.append(cancelled := anyio.Event())
    try:
        await context.report_progress(0)
        await anyio.sleep_forever()
    finally:
        cancelled.set()


@server.tool(annotations=READS, structured_output=False)
async def await_cancellation() -> str:
    """Returns once the latest `wait` has been cancelled."""
    await cancellations.pop().wait()
    return "Cancelled."


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}."


@server.resource("note://today")
def note() -> str:
    return "Nothing new."


def serve_http() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_modern = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", [])
        responder = Response(status_code=400) if is_modern and "--legacy" in sys.argv else app
        await responder(scope, receive, send)

    config = uvicorn.Config(serve, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    if "--http" in sys.argv:
        serve_http()
    else:
        server.run()
