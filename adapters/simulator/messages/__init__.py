"""Anthropic Messages: `read` makes a request a prompt, and `write` replies.

On the way, `read` checks the `settings`, the `turns`, the `tools`, then `images` and `signatures`.
"""
