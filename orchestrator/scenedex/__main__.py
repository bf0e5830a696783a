"""`python -m scenedex`."""

from scenedex.cli.main import main

if __name__ == "__main__":
    main()
