"""What any preset may build on: settings, the Chamfer loss, and a plain way to train."""
