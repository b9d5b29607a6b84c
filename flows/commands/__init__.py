"""The subcommands of `hedgerow`."""
