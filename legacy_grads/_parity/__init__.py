"""Compares two results."""
