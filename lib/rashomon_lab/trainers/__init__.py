"""The two engines: a batched network, and LightGBM on shared bins.

This file imports neither, so that a worker of one family never loads the other.
"""
