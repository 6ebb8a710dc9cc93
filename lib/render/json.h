/* json-c with allocation checked and text made valid. A parent owns what is added to it. */
#pragma once

#include "base/cpuset.h"
#include "base/distribution.h"
#include "base/json_c.h"
#include "base/vec.h"

typedef struct json_object json;

/* An object that starts with "version": 1. */
json *json_document(void);
json *json_new_object(void);
void json_freep(json **value);

/* Each adds under `key` to an object, or with a NULL key to the end of an array. */
json *json_add_object(json *parent, const char *key);
json *json_add_array(json *parent, const char *key);
/* NULL text is null. */
void json_add_text(json *parent, const char *key, const char *text);
void json_add_hex(json *parent, const char *key, uint64_t value);
void json_add_uint(json *parent, const char *key, uint64_t value);
void json_add_int(json *parent, const char *key, int64_t value);
void json_add_bool(json *parent, const char *key, bool value);
/* With that many decimals, or as few digits as read back the same if negative. NaN is null. */
void json_add_real(json *parent, const char *key, double value, int decimals);
void json_add_strings(json *parent, const char *key, const struct strings *strings);
void json_add_cpus(json *parent, const char *key, const struct cpuset *cpus);
/* "ns-min" and the others, of times in nanoseconds. They are null if there are none. */
void json_add_landmarks(json *object, const struct distribution *times);

/* A quoted string, for a document that is too large to build. */
void json_put_text(const char *text, FILE *out);

/* One line. */
void json_print(json *value, FILE *out);
