"""An MCP server whose tools change as it is used. mcp_agent.py starts it and talks over stdio."""

from mcp.server import MCPServer

server = MCPServer("shop", log_level="WARNING")
basket: list[str] = []


@server.tool()
def open_basket() -> str:
    """Start an order. This makes the tools for ordering available."""
    server.add_tool(add_item)
    server.add_tool(check_out)
    return "The basket is open."


def add_item(name: str) -> str:
    """Put one item in the basket."""
    basket.append(name)
    return f"The basket holds: {', '.join(basket)}."


def check_out() -> str:
    """Place the order. After this it can be tracked, but not changed."""
    server.remove_tool("add_item")
    server.remove_tool("check_out")
    server.add_tool(track_order)
    return "The order is placed."


def track_order() -> str:
    """Say where the order is."""
    return f"On its way, due on Friday: {', '.join(basket)}."


if __name__ == "__main__":
    server.run("stdio")
