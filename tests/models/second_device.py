"""A second device for a machine that has none.

Tensors stay on the CPU, but those sent to "mps" are tagged, report that device, and obey its rules.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)
_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "view_as", "expand_as"}
_INDEXING = {"__getitem__", "__setitem__"}


class DeviceError(BaseException):
    """No `except Exception` can hide it."""


def is_there(tensor):
    # On the storage, the tag is shared by views, and follows `tensor.data = ...`.
    return getattr(tensor.untyped_storage(), "is_tagged", False)


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _tagged(result):
    for tensor in _tensors(result):
        if tensor.dtype == torch.float64:
            raise DeviceError("The device has no float64.")
        tensor.untyped_storage().is_tagged = True
    return result


class SecondDevice(TorchFunctionMode):
    """`operations` counts those that ran on the device. `attention` has each call's tensors."""

    def __init__(self):
        super().__init__()
        self.operations, self.attention = 0, []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name in ("to", "cpu", "type_as"):
            return self._move(name, *args, **kwargs)
        inputs = _tensors((args, kwargs))
        if kwargs.get("device") is not None:
            wanted, kwargs["device"] = torch.device(kwargs["device"]), "cpu"
            if wanted.type != DEVICE.type:
                return function(*args, **{**kwargs, "device": wanted})
            result = function(*args, **kwargs)
            is_shared = any(result is tensor and not is_there(tensor) for tensor in inputs)
            return _tagged(result.clone() if is_shared else result)
        if not any(map(is_there, inputs)):
            return function(*args, **kwargs)
        if function == Tensor.device.__get__:
            return DEVICE
        self._check(name, args, inputs)
        self.operations += 1
        result = function(*args, **kwargs)
        return result if name in _MAY_MIX and not is_there(args[0]) else _tagged(result)

    def _check(self, name, args, inputs):
        if name in ("numpy", "__array__"):
            raise DeviceError("NumPy cannot read the device's memory.")
        if name == "scaled_dot_product_attention":
            self.attention.append(inputs[:3])
        # As in torch, a scalar may come from the CPU, and so may an index.
        strays = [tensor for tensor in inputs if tensor.dim() and not is_there(tensor)]
        if strays and name not in _MAY_MIX and not (name in _INDEXING and is_there(args[0])):
            raise DeviceError(f"{name} got tensors on two devices.")

    def _move(self, name, tensor, *args, **kwargs):
        if name == "cpu":
            goes_there, dtype = False, None
        elif args and isinstance(args[0], Tensor):
            goes_there, dtype = is_there(args[0]), args[0].dtype
        else:
            stated = {key: value for key, value in kwargs.items() if key != "copy"}
            device, dtype, *_ = torch._C._nn._parse_to(*args, **stated)
            if device is not None and device.type == "meta":
                return tensor.to(*args, **kwargs)
            goes_there = is_there(tensor) if device is None else device.type == DEVICE.type
        moved = tensor.to(dtype=dtype, copy=kwargs.get("copy") or goes_there != is_there(tensor))
        return _tagged(moved) if goes_there else moved
