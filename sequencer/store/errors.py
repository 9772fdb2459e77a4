from collections.abc import Collection


class BadCommand(Exception):
    """The fault of a value that came with a command: not of its sale's rows, nor of our code."""


class UnknownVariant(BadCommand):
    def __init__(self, ids: Collection[int]) -> None:
        named = ", ".join(map(str, sorted(ids)[:10]))
        super().__init__(f"Variant {named} is missing, or its row of stock is")
        self.ids = ids
