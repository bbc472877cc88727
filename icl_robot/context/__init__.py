"""The values that go into a policy and come out of it."""
