"""What a seat is shown. Each form is written from one table of named fields."""
