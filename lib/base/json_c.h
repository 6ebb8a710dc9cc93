/* json-c, loaded on demand. List only functions that version 0.13 has, which is RHEL 8's. */
#pragma once

#include "base/library.h"

#include <json-c/json.h>

#define json_object_array_add ON_DEMAND(json_library, json_object_array_add)
#define json_object_array_get_idx ON_DEMAND(json_library, json_object_array_get_idx)
#define json_object_array_length ON_DEMAND(json_library, json_object_array_length)
#define json_object_get ON_DEMAND(json_library, json_object_get)
#define json_object_get_int64 ON_DEMAND(json_library, json_object_get_int64)
#define json_object_get_object ON_DEMAND(json_library, json_object_get_object)
#define json_object_get_string ON_DEMAND(json_library, json_object_get_string)
#define json_object_is_type ON_DEMAND(json_library, json_object_is_type)
#define json_object_new_array ON_DEMAND(json_library, json_object_new_array)
#define json_object_new_boolean ON_DEMAND(json_library, json_object_new_boolean)
#define json_object_new_double_s ON_DEMAND(json_library, json_object_new_double_s)
#define json_object_new_int64 ON_DEMAND(json_library, json_object_new_int64)
#define json_object_new_object ON_DEMAND(json_library, json_object_new_object)
#define json_object_new_string ON_DEMAND(json_library, json_object_new_string)
#define json_object_object_add ON_DEMAND(json_library, json_object_object_add)
#define json_object_object_get ON_DEMAND(json_library, json_object_object_get)
#define json_object_object_get_ex ON_DEMAND(json_library, json_object_object_get_ex)
#define json_object_put ON_DEMAND(json_library, json_object_put)
#define json_object_to_json_string_ext ON_DEMAND(json_library, json_object_to_json_string_ext)
#define json_tokener_error_desc ON_DEMAND(json_library, json_tokener_error_desc)
#define json_tokener_free ON_DEMAND(json_library, json_tokener_free)
#define json_tokener_get_error ON_DEMAND(json_library, json_tokener_get_error)
#define json_tokener_new ON_DEMAND(json_library, json_tokener_new)
#define json_tokener_parse_ex ON_DEMAND(json_library, json_tokener_parse_ex)
#define json_tokener_reset ON_DEMAND(json_library, json_tokener_reset)
