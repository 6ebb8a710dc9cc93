/* zlib, loaded on demand. */
#pragma once

#include "base/library.h"

#define ZLIB_CONST
#include <zlib.h>

#define crc32 ON_DEMAND(zlib_library, crc32)
#define deflate ON_DEMAND(zlib_library, deflate)
#define deflateEnd ON_DEMAND(zlib_library, deflateEnd)
#define deflateInit2_ ON_DEMAND(zlib_library, deflateInit2_)
#define deflateTune ON_DEMAND(zlib_library, deflateTune)
#define inflate ON_DEMAND(zlib_library, inflate)
#define inflateEnd ON_DEMAND(zlib_library, inflateEnd)
#define inflateInit2_ ON_DEMAND(zlib_library, inflateInit2_)
