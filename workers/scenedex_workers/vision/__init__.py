"""From the bytes of a photo to superpixels and their descriptors. Arrays in, arrays out."""
