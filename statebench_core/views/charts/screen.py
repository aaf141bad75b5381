"""Vega expressions about the browser's window. They need no Altair, which is slow to import."""

IS_A_PHONE = "windowSize()[0] < 640"


def by_screen(on_a_phone: int, otherwise: int) -> str:
    """A saved picture has no window, and gets the second size."""
    return f"{IS_A_PHONE} ? {on_a_phone} : {otherwise}"
