"""Name a file by its first bytes."""

# The offset of each kind's signature, and the forms that it takes.
_KINDS: dict[str, tuple[int, tuple[bytes, ...]]] = {
    "gz": (0, (b"\x1f\x8b",)),
    "bz2": (0, tuple(b"BZh%d" % level + block for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P"))),
    "xz": (0, (b"\xfd7zXZ\0",)),
    "zst": (0, (b"\x28\xb5\x2f\xfd", *(b"%c*M\x18" % skippable for skippable in range(0x50, 0x60)))),
    "zip": (0, (b"PK\x03\x04",)),
    "7z": (0, (b"7z\xbc\xaf\x27\x1c",)),
    "tar": (257, (b"ustar\0", b"ustar  \0")),
    "parquet": (0, (b"PAR1\x15",)),
    "pdf": (0, tuple(b"%%PDF-%d" % version for version in range(10))),
    "model": (0, (b"\x89ngramc\n", b"mmap lm http://kheafield.com/code ")),
}
COMPRESSED = ("gz", "bz2", "xz", "zst")
_DESCRIPTIONS = {
    **{kind: f"is compressed ({kind}); decompress it first" for kind in COMPRESSED},
    "zip": "is a zip archive; unpack it, and pass what it holds",
    "7z": "is a 7z archive; unpack it, and pass what it holds",
    "tar": "is a tar archive; unpack it, and pass what it holds",
    "parquet": "is a Parquet table",
    "pdf": "is a PDF document; extract its text first, as pdftotext does",
    "model": "is a saved model, not text",
}


def kind_of(head: bytes) -> str | None:
    return next((kind for kind, (offset, forms) in _KINDS.items() if head.startswith(forms, offset)), None)


def ends_within_a_signature(head: bytes) -> bool:
    """Never true of a whole line."""
    return any(0 < len(head) < len(form) and form.startswith(head) for _, forms in _KINDS.values() for form in forms)


def described(head: bytes) -> str | None:
    """The rest of a sentence that starts with the file's name, if the file is not text."""
    return _DESCRIPTIONS.get(kind_of(head) or "")
