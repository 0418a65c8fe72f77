"""The former name of protocol.py."""

from entscore.scoring.protocol import Protocol, compare_on, evaluate, summarise

__all__ = ["Protocol", "compare_on", "evaluate", "summarise"]
