"""How much memory this process may still take."""

from pathlib import Path

import psutil

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # Linux; it holds "max" where there is none


def available_bytes() -> int:
    """The memory that is free on the machine, and within its container's limit."""
    available = int(psutil.virtual_memory().available)
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdecimal():
        available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return max(available, 0)
