"""The Python interface. pandas, Altair and ipywidgets load only when they are first needed."""
