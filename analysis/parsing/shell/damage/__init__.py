"""Damage beyond git: destroyed data, exposed secrets and downloaded code. `line` joins the parts."""
