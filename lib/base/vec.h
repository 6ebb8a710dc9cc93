/* Growable arrays. A zeroed one is empty; growth moves the items. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>
#include <stdlib.h>

/* The members of a vector: struct ints { VEC(int); }; */
#define VEC(type) \
	__typeof__(type) *at; \
	size_t len, cap

/* Appends a value, and gives a pointer to the new item. */
#define vec_push(vec, ...) VEC_PUSH_NUMBERED(__COUNTER__, vec, __VA_ARGS__)

/* The temporaries are numbered, so that one push can stand inside another. */
#define VEC_PUSH_NUMBERED(n, vec, ...) VEC_PUSH_PASTED(n, vec, __VA_ARGS__)
#define VEC_PUSH_PASTED(n, vec, ...) \
	({ \
		__auto_type vec_##n = (vec); \
		__typeof__(*vec_##n->at) item_##n = __VA_ARGS__; \
		if (vec_##n->len == vec_##n->cap) { \
			vec_##n->cap = vec_##n->cap ? 2 * vec_##n->cap : 4; \
			vec_##n->at = xreallocarray(vec_##n->at, vec_##n->cap, sizeof(item_##n)); \
		} \
		vec_##n->at[vec_##n->len] = item_##n; \
		&vec_##n->at[vec_##n->len++]; \
	})

/* Loops with `item` pointing at each in turn. */
#define vec_each(item, vec) \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; \
	     item++)

#define vec_sort(vec, compare) \
	((vec)->len > 1 ? qsort((vec)->at, (vec)->len, sizeof(*(vec)->at), compare) : (void)0)

/*
 * In an array that is sorted by `member`, how many items have one that is at most `key`. `items` is
 * not evaluated if `count` is 0.
 */
#define count_up_to(items, count, member, key) \
	({ \
		size_t low_ = 0; \
		for (size_t high_ = (count); low_ < high_;) { \
			const size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((items)[middle_].member <= (key)) \
				low_ = middle_ + 1; \
			else \
				high_ = middle_; \
		} \
		low_; \
	})

/*
 * The same, and faster for keys that come nearly in order. `latest` keeps the answer between calls.
 */
#define count_up_to_near(items, count, member, key, latest) \
	((latest) && (latest) < (count) && (items)[(latest)-1].member <= (key) && \
			 (items)[latest].member > (key) \
		 ? (latest) \
		 : ((latest) = count_up_to(items, count, member, key)))

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct indexes {
	VEC(size_t);
};

bool indexes_have(const struct indexes *indexes, size_t index);
void indexes_free(struct indexes *indexes);

/* Owns its strings. */
struct strings {
	VEC(char *);
};

__attribute__((format(printf, 2, 3))) void strings_add(struct strings *strings, const char *format,
						       ...);
/* Adds each piece of the text between any of the separators, empty pieces too. */
void strings_split(struct strings *strings, const char *text, const char *separators);
/*
 * Adds the words of a command line. Quotes and backslashes keep a word together as in a shell, and
 * no other character is special. False if a quote is left open.
 */
bool strings_split_words(struct strings *strings, const char *text);
/* In strverscmp order, so that cpu2 comes before cpu10. */
void strings_sort(struct strings *strings);
/* The caller frees the result. */
char *strings_join(const struct strings *strings, const char *separator);
void strings_free(struct strings *strings);
