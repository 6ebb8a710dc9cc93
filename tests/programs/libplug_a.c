#include "tests/programs/burn.h"

BURNER(in_plug_a)
