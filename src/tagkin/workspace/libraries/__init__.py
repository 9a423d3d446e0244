"""The libraries that tagkin has seen: their locations, subdirectories and remembered options."""
