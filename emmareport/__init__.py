"""Compare protein embedding spaces in one self-contained HTML report."""
