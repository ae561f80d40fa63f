"""What each program's commands do. One module a family of programs."""
