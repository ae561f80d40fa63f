"""One module for each rule, under its id. A rule reads facts, owns no table and writes no invalidation."""
