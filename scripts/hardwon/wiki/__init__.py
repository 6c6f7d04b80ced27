"""What has been understood: pattern pages, and the maintainer that writes them."""
