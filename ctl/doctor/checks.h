/* The checks of `doctor`. What cannot be checked is a finding too. */
#pragma once

#include "ctl/doctor/findings.h"

void doctor_check_shard(struct store *store, const struct redis_shard *shard,
                        struct findings *findings);
void doctor_check_queues(struct store *store, struct findings *findings);
