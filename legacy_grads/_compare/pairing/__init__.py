"""Finds which weights of the new side stand for which of the old: for models and programs, layers and bare variables.

`by_signs` makes a first guess from names, shapes and order. If the sides then differ, `proposals` lists the other
pairings that their computations allow, and the comparison tries each until the values confirm one.
"""
