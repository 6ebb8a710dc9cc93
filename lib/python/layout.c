/* Which CPython a module is, and where that version keeps things on a 64-bit machine. */
#include "python/capture.h"

#include <stddef.h>

enum {
	OLDEST = 8,
	SELF_DESCRIBING = 13, /* from here on, _PyRuntime starts with the offsets */
	NEWEST = 14,
	RELEASE_CANDIDATE = 0xc, /* layouts still change in alphas and betas */
};

/* In the order of struct python_layout. The last two rows say where _PyRuntime has each number. */
static const struct python_layout layouts[] = {
	/* clang-format off */
	[8 - OLDEST] =  {32,  0,  8,   8, 176,   0,  24,  24,  32, 104,   0, 112, 104, 120,  40,   0,  16,   0,   0},
	[9 - OLDEST] =  {32,  0,  8,   8, 176,   0,  24,  24,  32, 104,   0, 112, 104, 120,  40,   0,  16,   0,   0},
	[10 - OLDEST] = {32,  0,  8,   8, 176,   0,  24,  24,  32,  96,   0, 112, 104, 120,  40,   0,  16,   0,   0},
	[11 - OLDEST] = {40,  0, 16,   8, 152, 160,  56,  48,  32,  56,  68, 128, 112, 136,  72, 184,  16,   0,   0},
	[12 - OLDEST] = {40,  0, 72,   8, 136, 144,  56,   8,   0,  56,  70, 128, 112, 136,  68, 192,  16,   0,   0},
	[13 - OLDEST] = {40, 64, 72, 168, 192, 200, 184, 232, 240, 248, 264, 296, 280, 304, 312, 344, 352,   0,   0},
	[14 - OLDEST] = {40, 64, 72, 192, 216, 224, 208, 256, 264, 272, 288, 336, 320, 344, 352, 384, 400, 304, 392},
	/* clang-format on */
};

/* 0 if it cannot be read. */
static uint64_t load(struct python_memory *memory, uint64_t address)
{
	const uint64_t *block = memory->block(memory, address - address % PYTHON_BLOCK);

	return block ? block[address % PYTHON_BLOCK / sizeof(*block)] : 0;
}

/* Before 3.11 no variable gives the version, but each added functions to the interface. */
static uint16_t minor_by_exports(python_lookup *lookup, const void *module)
{
	return lookup(module, "PyIter_Send")       ? 10
	       : lookup(module, "PyFrame_GetCode") ? 9
	       : lookup(module, "PyConfig_Read")   ? 8
						   : 0;
}

static bool read_offsets(struct python_memory *memory, struct python_runtime *runtime)
{
	uint16_t *offsets = (uint16_t *)&runtime->at;

	if (load(memory, runtime->address) != UINT64_C(0x7970677562656478)) /* "xdebugpy" */
		return false;
	for (size_t i = 0; i < sizeof(runtime->at) / sizeof(*offsets); i++) {
		const uint64_t offset =
			offsets[i] ? load(memory, runtime->address + offsets[i]) : 0;

		if (offset > UINT16_MAX)
			return false;
		offsets[i] = (uint16_t)offset;
	}
	return true;
}

bool python_identify(python_lookup *lookup, const void *module, struct python_memory *memory,
		     struct python_runtime *runtime)
{
	if (!lookup(module, "PyEval_EvalFrameEx"))
		return false;

	const uint64_t variable = lookup(module, "Py_Version");
	const uint64_t version = variable ? load(memory, variable) : 0;

	*runtime = (struct python_runtime){lookup(module, "_PyRuntime"),
					   .minor = variable ? (uint8_t)(version >> 16)
							     : minor_by_exports(lookup, module)};
	if (!runtime->address || runtime->minor < OLDEST || runtime->minor > NEWEST ||
	    (variable && (version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)))
		return true;
	runtime->at = layouts[runtime->minor - OLDEST];
	runtime->known = runtime->minor < SELF_DESCRIBING || read_offsets(memory, runtime);
	return true;
}
