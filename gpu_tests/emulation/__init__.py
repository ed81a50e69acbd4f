"""Stand-ins for a card: a torch device, CuPy, NCCL, and Triton's kernels in its interpreter.

They show what a card would refuse, and count what it would be asked for. They show nothing of
speed, streams, contention or the rounding of its matrix units.
"""

import os
import sys
from pathlib import Path


def install():
    """Call this before anything imports Triton or CuPy."""
    os.environ["TRITON_INTERPRET"] = "1"
    sys.path.insert(0, str(Path(__file__).with_name("stand_ins")))
