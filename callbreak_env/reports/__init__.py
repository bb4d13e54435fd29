"""Results for people: terminal tables, an HTML page and plots. Each module is imported when it is needed."""
