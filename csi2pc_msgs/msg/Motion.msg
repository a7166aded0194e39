# Whether any of a driver's receivers senses motion. Someone who keeps still makes none.

# The frame is the receiver's, or the rig's.
std_msgs/Header header

bool valid      # false means that it cannot tell, as when packets are too few
bool moving     # always false while not valid
float32 level   # how much the amplitudes change beyond their noise, as a share of their mean
