"""One module a command. Each defines `command`, and imports anything slow inside it."""
