"""Which instructions the CPU has."""

import torch


def cpu_has(*features: str) -> bool:
    """Any of these, by torch's names for them. An older torch cannot tell, and counts as no."""
    found: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(found.get(feature) for feature in features)
