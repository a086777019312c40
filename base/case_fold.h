/* Comparing UTF-8 text in any case, by the C library's tables for Unicode. */
#pragma once

#include "base/buffer.h"

/* Adds the text with each letter in one case. Bytes that are not UTF-8 stay as they are. */
void case_fold_add(struct buffer *out, struct span text);

bool case_fold_contains(struct span text, struct span part);
