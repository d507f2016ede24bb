import random
import unittest

from codec import pack, unpack


class RoundTrip(unittest.TestCase):
    def test_whatever_is_packed_comes_back(self) -> None:
        noise = random.Random(0).randbytes(2000)
        for data in [b"", b"a", b"a" * 70_000, bytes(range(256)), noise]:
            self.assertEqual(unpack(pack(data)), data)
