"""The command line: a thin layer over the Python interface. Commands import what they need when run."""
