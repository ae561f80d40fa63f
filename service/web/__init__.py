"""The HTTP side of the service: access control, the API and the console's mount."""
