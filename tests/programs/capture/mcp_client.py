"""Calls `omniprobe mcp` through the protocol's official Python client, and prints what it got.

mcp_client.py OMNIPROBE CALLS, where CALLS is JSON: a list of tools' names with their arguments.
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


def plain(message):
    return message.model_dump(mode="json", by_alias=True)


async def main(omniprobe, calls):
    server = StdioServerParameters(command=omniprobe, args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = plain(await session.list_tools())["tools"]
        results = [plain(await session.call_tool(*call)) for call in json.loads(calls)]
    print(json.dumps({"tools": tools, "results": results}))


asyncio.run(main(*sys.argv[1:]))
