"""Results for people: tables, an HTML page, and the learning curves of runs."""
