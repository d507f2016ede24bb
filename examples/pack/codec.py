"""Packs bytes. So far it only copies them."""


def pack(data: bytes) -> bytes:
    return data


def unpack(packed: bytes) -> bytes:
    return packed
