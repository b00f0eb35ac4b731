"""The command line: arguments in, library call, display out."""
