"""What each photo app reads and writes, and a photo's keywords as an app sees them."""
