"""Local and S3 stores, and the formats of everything that Scenedex keeps in them."""
