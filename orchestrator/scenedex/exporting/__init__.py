"""Write an index, or the results of a query, in formats that other tools read."""
