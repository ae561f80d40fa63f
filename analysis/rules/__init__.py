"""One module for each rule, under its id. A rule reads facts and owns no table."""
