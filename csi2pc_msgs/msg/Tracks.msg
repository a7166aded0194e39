# The people in the room at one moment.

std_msgs/Header header

bool valid      # false means that the model cannot tell, so that no tracks does not mean nobody
Track[] tracks
