"""Running under `ulimit -v` or `ulimit -d`, which count memory that is reserved but never used."""

import os
import sys

_M_ARENA_MAX = -8  # from glibc's malloc.h


def reserve_little_if_capped() -> None:
    """Call before Polars is imported. Left alone, the allocators reserve a gigabyte at once."""
    if sys.platform != "linux":
        return
    import resource

    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    if limits != {resource.RLIM_INFINITY}:
        import ctypes

        os.environ.setdefault("_RJEM_MALLOC_CONF", "retain:false,narenas:1")  # that of Polars
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)
