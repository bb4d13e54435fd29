"""A match in the terminal: one person against Pasang, Kiran and Maya."""
