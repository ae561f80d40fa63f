"""Routes that take other bodies than an operation's parameters. Each module has `router(service)`."""
