"""What two or more engines need, and nothing else."""
