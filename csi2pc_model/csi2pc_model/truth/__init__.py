"""What a teacher says is in the room: the fixed surfaces and the people."""
