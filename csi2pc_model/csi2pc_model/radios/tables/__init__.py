"""Text logs and tables with one packet in each row: what an ESP32 prints, and what people's own loggers save."""
