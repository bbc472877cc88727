# One demonstration's features, without its images.
string episode_id
float64 trust
uint8[] features  # Lesson.to_bytes()
