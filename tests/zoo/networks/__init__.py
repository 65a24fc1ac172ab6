"""The zoo. Each function imports its library itself, so a slice needs only its own.

Every network is as narrow and shallow as keeps its operators, and has random weights.
"""

from network import NETWORKS

from . import detection, graphs, language, matching, speech, vision

__all__ = ["NETWORKS", "detection", "graphs", "language", "matching", "speech", "vision"]
