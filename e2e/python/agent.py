"""The official Python SDK's client under remote control, so that one test serves both SDKs.

Usage: agent.py URL, or agent.py COMMAND ARGUMENT..., with the token in TOOLCRIB_TOKEN.
Answers each JSON line `{id, method, params}` with `{id, result}` or `{id, error}`, and reports
what the SDK hears meanwhile as `{event}`. It asserts nothing itself.
"""

import json
import os
import sys
from contextlib import AsyncExitStack
from typing import Any

import anyio
import anyio.to_thread
import httpx2
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.session import ClientRequestContext
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitRequestParams, ElicitResult


def emit(**message: object) -> None:
    print(json.dumps(message), flush=True)


async def report_progress(progress: float, total: float | None, message: str | None) -> None:
    emit(event={"type": "progress", "progress": progress, "total": total})


async def report_round(request: httpx2.Request) -> None:
    """The SDK answers `input_required` by itself, so rounds show only on the wire."""
    if b'"requestState"' in request.content:
        emit(event={"type": "round"})


async def accept(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
    emit(event={"type": "elicitation"})
    return ElicitResult(action="accept", content={"name": "the Python SDK"})


async def report_changes(client: Client, *, task_status: TaskStatus[None]) -> None:
    async with client.listen(tools_list_changed=True) as subscription:
        task_status.started()
        async for _ in subscription:
            emit(event={"type": "toolsChanged"})


async def abandon(client: Client, name: str) -> None:
    with anyio.CancelScope() as call:

        async def cancel(progress: float, total: float | None, message: str | None) -> None:
            call.cancel()

        await client.call_tool(name, {}, progress_callback=cancel)


async def connect(stack: AsyncExitStack, target: str, *args: str) -> Client:
    token = os.environ["TOOLCRIB_TOKEN"]
    if args:
        env = {"TOOLCRIB_TOKEN": token, "TOOLCRIB_HOME": os.environ["TOOLCRIB_HOME"]}
        relay = StdioServerParameters(command=target, args=list(args), env=env)
        return await stack.enter_async_context(Client(relay, elicitation_callback=accept))
    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"},
        event_hooks={"request": [report_round]},
        timeout=None,
    )
    transport = streamable_http_client(target, http_client=await stack.enter_async_context(http))
    return await stack.enter_async_context(Client(transport, elicitation_callback=accept))


async def perform(client: Client, tasks: TaskGroup, method: str, params: dict[str, Any]) -> object:
    match method:
        case "version":
            return client.protocol_version
        case "tools":
            return [tool.name for tool in (await client.list_tools()).tools]
        case "call":
            result = await client.call_tool(
                params["name"], params["arguments"], progress_callback=report_progress
            )
            return result.model_dump(mode="json", by_alias=True, exclude_none=True)
        case "abandon":
            await abandon(client, params["name"])
            return None
        case "contents":
            prompts, resources = await client.list_prompts(), await client.list_resources()
            return {
                "prompts": [prompt.name for prompt in prompts.prompts],
                "resources": [resource.uri for resource in resources.resources],
            }
        case "prompt":
            prompt = await client.get_prompt(params["name"], params["arguments"])
            return prompt.messages[0].content.model_dump()["text"]
        case "read":
            return (await client.read_resource(params["uri"])).contents[0].model_dump()["text"]
        case "listen":
            await tasks.start(report_changes, client)
            return None
        case _:
            raise ValueError(f"unknown method: {method}")


async def main() -> None:
    async with AsyncExitStack() as stack:
        client = await connect(stack, *sys.argv[1:])
        async with anyio.create_task_group() as tasks:
            while line := await anyio.to_thread.run_sync(
                sys.stdin.readline, abandon_on_cancel=True
            ):
                request = json.loads(line)
                try:
                    result = await perform(client, tasks, request["method"], request["params"])
                    emit(id=request["id"], result=result)
                except MCPError as error:
                    emit(id=request["id"], error={"code": error.code, "message": error.message})
            tasks.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(main)
