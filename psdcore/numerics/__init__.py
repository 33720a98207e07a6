"""Quadrature, tails and roots in log space. No physics."""
