"""The agent: it acts, learns a world model, and improves its policy in dreams."""
