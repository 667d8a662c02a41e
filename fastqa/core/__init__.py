"""The array types that every other package works on."""
