"""The rules, compiled by numba over bitboards. Everything else asks here what is legal and who won."""
