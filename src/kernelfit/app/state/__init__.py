"""What a browser tab holds. Nothing here knows of the screen, so all of it outlives a reload."""
