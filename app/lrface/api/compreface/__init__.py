"""CompreFace's routes, so that its clients work by changing a URL and a key."""
