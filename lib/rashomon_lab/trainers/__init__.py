"""The engines: a batched network, LightGBM on shared bins, and a user's own estimator.

This file imports none of them, so that a worker of one family loads no other.
"""
