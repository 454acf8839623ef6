"""Which device and precision this machine offers, and how its allocator treats freed memory."""

import ctypes
import platform

import torch

from maskestra.errors import InputError
from maskestra.kernels import onednn

_GLIBC = platform.libc_ver()[0] == "glibc"


def choose_device(name: str) -> torch.device:
    """The device of this name. "auto" is a GPU if there is one, and otherwise the CPU."""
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
    return device == "cpu" and _cpu_has_bf16_instructions() and onednn.allows_bf16()


def _cpu_has_bf16_instructions() -> bool:
    try:
        capabilities = torch.cpu.get_capabilities()
        return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    except Exception:  # this torch cannot tell, and fp32 is safe on every CPU
        return False


def keep_freed_memory() -> None:
    """Stop glibc from handing large buffers back, only to fault them in again a step later.

    This changes the whole process, so the commands call it and the Python API does not.
    """
    if _GLIBC:
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        for parameter in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def return_freed_memory() -> None:
    """Give the free parts of glibc's heap back to the system.

    Batches of changing size leave holes in the heap, which would otherwise grow by gigabytes.
    """
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
