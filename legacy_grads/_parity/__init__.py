"""Holds two results against each other."""
