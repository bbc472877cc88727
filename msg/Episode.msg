# A stored demonstration or probe.
string id
string skill
float64 created  # seconds since 1970
float64 duration  # seconds
uint32 observations
