"""Read: templates in logs; words, phrases and rule matches in text."""
