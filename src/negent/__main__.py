"""`python -m negent` is the `negent` command."""

from negent.cli.main import run

if __name__ == "__main__":
    run()
