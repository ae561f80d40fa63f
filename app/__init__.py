"""The console: thin Streamlit pages over the service's operations."""
