"""The operations. The API, the command line and the console all call them."""
