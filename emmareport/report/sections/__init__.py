"""The chapters of the report, each a function from `Results` to a `Section`."""
