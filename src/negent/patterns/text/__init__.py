"""Words and phrases learned from plain text."""
