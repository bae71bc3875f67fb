"""Matrix products that BLAS is slow at: of small weights, of overlapping rows, and of 8-bit matrices."""
