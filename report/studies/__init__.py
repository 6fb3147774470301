"""Studies as tables, figures and pages."""
