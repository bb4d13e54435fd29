"""Players that go by rules of thumb, compiled: quick enough to finish the deals of a search."""
