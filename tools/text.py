"""Text that is safe to show."""

from trundle.hal.addresses import without_secrets

HIDDEN = "hidden"  # in place of a secret


def printable(text: str, *, secret: bool = False) -> str:
    """Text from a file or a device must not move the cursor, begin a new line, or show a password."""
    text = text if secret else without_secrets(text)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
