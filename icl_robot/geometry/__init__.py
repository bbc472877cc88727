"""Poses, point clouds and rigid fits, in metres and radians."""
