"""Prints the names in a server's four lists, as the official Python SDK reads them.

Usage: lists.py URL MODE, with the token in TOOLCRIB_TOKEN. MODE is `auto` or `legacy`.
"""

import json
import os
import sys

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, mode: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['TOOLCRIB_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        templates = (await client.list_resource_templates()).resource_templates
        names = {
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "prompts": [prompt.name for prompt in (await client.list_prompts()).prompts],
            "resources": [resource.uri for resource in (await client.list_resources()).resources],
            "resourceTemplates": [template.uri_template for template in templates],
        }
        print(json.dumps({"revision": client.protocol_version, "names": names}))


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], sys.argv[2])
