"""Resolves a request, picks a backend, caches the program and works through the data."""
