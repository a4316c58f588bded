"""Show results: figures, tables and the sentences that notebooks print."""
