"""What a command must do for itself on Windows, and gets from the shell or the system elsewhere."""

import _thread
import ctypes
import errno
import glob
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from ctypes.wintypes import BOOL, DWORD, HANDLE
from functools import cache

assert sys.platform == "win32"


def is_pattern(name: str) -> bool:
    """No file's own name has `*` or `?`, but a long path has one in its prefix."""
    return ("*" in name or "?" in name) and not os.path.exists(name)


def expanded(names: Iterable[str], fail: Callable[[str], object]) -> Iterator[str]:
    """Replace each pattern by the files that it matches, as other systems' shells do."""
    for name in names:
        matches = sorted(glob.glob(name.replace("[", "[[]"))) if is_pattern(name) else [name]
        if not matches:
            fail(f"no file matches {name}")
        yield from matches


def is_console(descriptor: int) -> bool:
    """`isatty` is true of NUL too."""
    try:
        os.get_terminal_size(descriptor)
    except (OSError, ValueError):
        return False
    return True


def is_closed_pipe(error: BaseException) -> bool:
    """Writing to a pipe whose reader has gone raises "Invalid argument"."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return is_invalid and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)


@cache  # which also keeps the handler alive
def let_ctrl_c_end_reads() -> object:
    """Python hears of Ctrl-C only once a read or write is over, and one on a pipe may never be."""
    kernel = ctypes.WinDLL("kernel32")
    kernel.OpenThread.restype = HANDLE
    ctrl_c_event, thread_terminate = 0, 1  # the right that cancelling needs
    this_thread = HANDLE(kernel.OpenThread(thread_terminate, False, kernel.GetCurrentThreadId()))

    def handle(event: int) -> bool:
        if event == ctrl_c_event:
            _thread.interrupt_main()
            kernel.CancelSynchronousIo(this_thread)
        return event == ctrl_c_event

    handler = ctypes.WINFUNCTYPE(BOOL, DWORD)(handle)
    kernel.SetConsoleCtrlHandler(handler, True)
    return handler
