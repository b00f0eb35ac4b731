"""What a field's annotation can say about how it is stored."""


class Key:
    """`Annotated[T, Key]` makes a field part of the key. Storing an item with a known key updates its row."""


class KeepIfNone:
    """With `Annotated[T, KeepIfNone]`, None leaves the stored value alone, so two pages can fill one row."""
