"""Events that hold the light of a second one."""
