"""Speed as ratios to a peer in one run, and simulations too slow for the tests."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
