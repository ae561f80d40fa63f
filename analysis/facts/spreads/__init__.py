"""Choices that several parties made, and whether one copied another."""
