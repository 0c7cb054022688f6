"""Tables, figures, widgets, the report and notebook helpers. It computes no result."""
