"""Starts the real programs."""
