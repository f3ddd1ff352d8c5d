"""Runs both providers against the real programs around them. See docs/real-stack.md."""
