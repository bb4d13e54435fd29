"""Outside bots, which speak the tournament protocol over HTTP."""
