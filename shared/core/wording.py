"""Small pieces of English that messages and reports share."""

from collections.abc import Sequence


def counted(count: int, thing: str, things: str | None = None) -> str:
    """Such as "1 child" or "2,000 children"."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def in_a_list(words: Sequence[str]) -> str:
    """Such as "height, weight and BMI"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def p_in_words(p_value: float | None) -> str | None:
    if p_value is None:
        return None
    return "< 0.001" if p_value < 0.001 else f"{p_value:.2g}"
