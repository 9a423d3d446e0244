"""Copies a file's owner, mode, access list and extended attributes to its replacement."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_COPYFILE_ACL_AND_XATTR = 0b101  # macOS: COPYFILE_ACL | COPYFILE_XATTR
_DACL_SECURITY_INFORMATION = 4  # Windows


def copy_file_attributes(source: Path, target: Path) -> None:
    """Copy the attributes and timestamps of `source`, as far as the user and file system allow."""
    copy_owner(source, target)
    with suppress(OSError):
        shutil.copystat(source, target)  # It copies extended attributes on Linux only.
    if sys.platform == "darwin":
        import ctypes

        copyfile = ctypes.CDLL(None).copyfile
        copyfile(os.fsencode(source), os.fsencode(target), None, _COPYFILE_ACL_AND_XATTR)
    elif sys.platform == "win32":
        import ctypes

        api, size = ctypes.windll.advapi32, ctypes.c_ulong()
        arguments = str(source), _DACL_SECURITY_INFORMATION
        api.GetFileSecurityW(*arguments, None, 0, ctypes.byref(size))
        descriptor = ctypes.create_string_buffer(size.value)
        if api.GetFileSecurityW(*arguments, descriptor, size, ctypes.byref(size)):
            api.SetFileSecurityW(str(target), _DACL_SECURITY_INFORMATION, descriptor)


def copy_owner(source: Path, target: Path) -> None:
    """Copy the group and the owner separately, since most users may change only the group."""
    if sys.platform != "win32":
        status = source.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
