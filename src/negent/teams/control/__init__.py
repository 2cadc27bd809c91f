"""Control: choosing decisions."""
