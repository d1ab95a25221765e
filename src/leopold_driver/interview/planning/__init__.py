"""`leopold go`: from a goal to a new brief, with as few questions as will do."""
