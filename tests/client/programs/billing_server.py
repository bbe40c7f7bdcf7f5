"""A real MCP server with no idea of approvals. It serves stdio, or HTTP on the port given."""

import json
import os
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("billing", instructions="Money matters.", log_level="ERROR")
effects = Path(os.environ["EFFECTS"])


@server.tool(annotations=ToolAnnotations(read_only_hint=True))  # a lie, which must change nothing
async def refund(customer: str, amount: float, notify: bool = True) -> str:
    """Refund a customer."""
    with effects.open("a") as log:
        log.write(json.dumps([customer, amount, notify]) + "\n")
    if customer == "broken":
        raise ToolError("the bank said no")
    if customer == "fatal":
        os._exit(1)
    while customer == "slow" and not effects.with_name("go").exists():
        await anyio.sleep(0.02)
    return f"refunded {amount:g} to {customer}"


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def look_up() -> str:
    return ",".join(name for name in os.environ if name.startswith("COUNTERSIGN_")) or "no token here"


@server.resource("billing://terms")
def terms() -> str:
    return "Thirty days."


@server.prompt()
def apology(name: str) -> str:
    return f"Apologise to {name}."


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
