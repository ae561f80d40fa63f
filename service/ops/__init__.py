"""The operations. The API, the command line and the console are three doors to them."""
