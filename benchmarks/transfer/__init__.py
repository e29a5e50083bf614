"""Do policies learn as well from farmed data as from demonstrations? The studio stands in for the real robot."""
