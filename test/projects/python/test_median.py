import unittest

from median import median


class MedianTest(unittest.TestCase):
    def test_takes_values_in_any_order(self):
        self.assertEqual(median([9, 1, 5]), 5)
        self.assertEqual(median([4, 1, 9, 2]), 3)
