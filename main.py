"""The command line, from a checkout. An installed package has the same as `spanqa`."""

from qa.cli import main

if __name__ == "__main__":
    main()
