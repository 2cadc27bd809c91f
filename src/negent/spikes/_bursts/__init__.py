"""Network bursts, by a scan statistic on the number of active units."""
