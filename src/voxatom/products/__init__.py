"""Large matrix products in 16-bit integers."""
