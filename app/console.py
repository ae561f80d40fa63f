import streamlit as st

st.title("turfwatch")
