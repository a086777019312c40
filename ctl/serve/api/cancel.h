/* DELETE /v1/jobs/ID. It may search the whole queue, and so runs in the background. */
#pragma once

#include "ctl/serve/api/service.h"

void cancel_answer(struct service *service, struct evhttp_request *request, struct span id);
