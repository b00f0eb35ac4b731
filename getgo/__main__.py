"""`python -m getgo` is the `getgo` command."""

from getgo.cli.main import main

if __name__ == "__main__":
    main(prog_name="getgo")
