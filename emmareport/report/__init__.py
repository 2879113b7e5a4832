"""`Results` to a document, and the document to files. Nothing here does statistics."""
