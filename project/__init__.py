import atexit
import gc

# Each start and exit would otherwise spend over a second on collections that find no garbage.
gc.set_threshold(20_000)
atexit.register(gc.freeze)
