"""The public data sets: where they come from, and how to fetch them."""
