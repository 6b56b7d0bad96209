"""A conversation, in terms that belong to no vendor.

`messages` and `tools` are what the caller writes, and `storage` saves them. For each request,
`repair` turns them into `entries` that the model accepts: the `toolset` follows the tools,
`notices` words a `System` or a `ToolChange`, and the `transcript` minds the order.
"""
