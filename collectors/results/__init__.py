"""Files that other tools write: CSV tables of prices or of events, JUnit XML and SARIF."""
