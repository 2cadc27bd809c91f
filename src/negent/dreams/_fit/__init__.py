"""`fit`: system identification from logs."""
