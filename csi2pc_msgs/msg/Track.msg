# One person, followed through time.

uint8 UPRIGHT=0
uint8 LOW=1                     # sitting, squatting or bent over
uint8 LYING=2

uint32 id                       # lasts while the person is followed
geometry_msgs/Point position    # the middle of the body, in metres
geometry_msgs/Vector3 velocity  # in metres a second
float64[9] covariance           # of the position, row-major, in square metres; NaN if the model does not estimate it
float32 confidence              # the probability that the person is there
uint8 posture                   # UPRIGHT, LOW or LYING
