"""Writes small pprof files field by field."""

STRINGS = ["", "samples", "count", "cpu", "nanoseconds", "main", "work", "malloc", "lib.so", "zone", "eu", "mall.c"]
MAIN, WORK, MALLOC = 5, 6, 7


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(
        varint(key << 3) + varint(value)
        if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(value)) + value
        for key, value in fields
    )


def sample(locations, values, *more):
    """Its repeated fields are not packed, which the format allows."""
    return 2, message(*((1, n) for n in locations), *((2, n) for n in values), *more)


def pprof(*fields, types=((1, 2), (3, 4)), functions=(MAIN, WORK, MALLOC), strings=STRINGS):
    """Its fields are in another order than Go's. A location's id is 1,000 times its function's."""
    return message(
        *((6, text.encode()) for text in strings),
        *((5, message((1, name), (2, name))) for name in functions),
        *((4, message((1, name * 1000), (4, message((1, name))))) for name in reversed(functions)),
        *fields,
        *((1, message((1, name), (2, unit))) for name, unit in types),
    )
