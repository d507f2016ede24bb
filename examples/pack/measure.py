"""Packs a picture of rings, and prints its packed size if it comes back whole."""

import math

from codec import pack, unpack

picture = bytes(int(math.hypot(x - 90, y - 140)) // 12 for y in range(256) for x in range(256))
packed = pack(picture)
if unpack(packed) != picture:
    raise SystemExit("wrong result: the picture did not come back")
print(f"bytes={len(packed)}")
