from contextlib import contextmanager
from unittest.mock import patch

from entscore.systems.journal import Journal


@contextmanager
def killed_after(count):
    """`generate` is interrupted if it finishes more stories than this."""
    real, added = Journal.add, []

    def add(self, output):
        if len(added) == count:
            raise KeyboardInterrupt
        added.append(output)
        real(self, output)

    with patch.object(Journal, "add", add):
        yield
