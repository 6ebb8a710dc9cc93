# For the JSON of a wall-clock profile.

# The first row of that name.
def wait($name): first(.waits[] | select(.name == $name));

# The part of a wait that wakers of that name ended.
def blame($name): ([.wakers[] | select(.name == $name).total_ns] | add // 0) / .total_ns;

# What the wakers of that name were themselves waiting in, as one wait.
def meanwhile($waker; $name):
	[.wakers[] | select(.name == $waker).waits[]? | select(.name == $name)] |
	{total_ns: (map(.total_ns) | add // 0), wakers: map(.wakers[])};
