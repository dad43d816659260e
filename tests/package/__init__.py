"""Tests of the Python package. As a package, its files may have the names of other tests."""
