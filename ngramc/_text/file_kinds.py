"""Name a file by its first bytes."""

import re

_KINDS = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # the second opens a skippable frame
    "zip": rb"PK\x03\x04",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "tar": rb"(?s:.){257}ustar(\0|  \0)",
    "parquet": rb"PAR1\x15",
    "pdf": rb"%PDF-\d",
    "model": rb"\x89ngramc\n|mmap lm http://kheafield\.com/code ",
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
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, head)), None)


def described(head: bytes) -> str | None:
    """The rest of a sentence that starts with the file's name, if the file is not text."""
    return _DESCRIPTIONS.get(kind_of(head) or "")
