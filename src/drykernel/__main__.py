"""`python -m drykernel` is the `drykernel` command."""

from drykernel.cli.main import main

if __name__ == "__main__":
    main()
