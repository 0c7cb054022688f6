"""Figures. Each function takes data and returns a figure, and changes no global setting."""
