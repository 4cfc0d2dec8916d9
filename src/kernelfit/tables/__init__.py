"""Tables in. A file becomes a grid of cells, a block within it, typed fields, and at last a table with roles."""
