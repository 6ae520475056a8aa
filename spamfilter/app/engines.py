"""The text engines' names. Doors list them without loading the model."""

from spamfilter.errors import SpamFilterError

ENGINES = ("adaptive", "multinomial", "bernoulli", "complement")


def checked_engine(name: str) -> str:
    if name not in ENGINES:
        raise SpamFilterError(f"There is no engine {name!r}. Use one of: {', '.join(ENGINES)}.")
    return name
