"""CGMH: EDUCAT that edits at any position alike, and aims at fluency alone."""

from entscore.systems.educat import editing_system

SYSTEM = editing_system("cgmh", conflict=False, coherence="none")
