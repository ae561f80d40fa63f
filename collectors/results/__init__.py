"""Results that other tools write: tables of prices, JUnit XML and SARIF."""
