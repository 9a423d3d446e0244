"""What capture time, location, directory and camera say about keywords."""
