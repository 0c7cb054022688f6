"""Experiments on fully labelled data, built from `methods`, `reading` and `engine`."""
