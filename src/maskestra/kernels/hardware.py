"""What this machine does fast."""

import ctypes
import platform

import torch

from maskestra.errors import InputError

_GLIBC = platform.libc_ver()[0] == "glibc"


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"--device: this machine has no {name}. Try cpu or auto.") from None


def has_bf16(device: str) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is many times slower than fp32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    found = torch.cpu.get_capabilities()
    native = found.get("avx512_bf16") or found.get("amx_bf16")
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def keep_freed_memory() -> None:
    """Stop glibc from handing large buffers back, only to fault them in again a step later.

    This changes the whole process, so the commands call it and the Python API does not.
    """
    if _GLIBC:
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        for parameter in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def return_freed_memory() -> None:
    """Batches of changing size leave holes in glibc's heap, which would grow by gigabytes."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
