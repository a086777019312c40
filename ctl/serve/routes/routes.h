/* The functions that answer requests. The table in ../router.c gives each its address. */
#pragma once

#include "ctl/serve/exchange.h"

/* An error of EX_USAGE is a bad request, and one of EX_CHECK_FAILED is "not found". */
typedef int responder(struct exchange *exchange, struct error *error);

responder answer_overview, answer_series, answer_pause, answer_resume;      /* queues.c */
responder answer_groups, answer_pause_group, answer_resume_group;           /* groups.c */
responder answer_jobs, answer_cancel;                                       /* jobs.c */
responder answer_stopping, answer_unfinished_payload;                       /* jobs.c */
responder answer_failed, answer_causes, answer_retry, answer_forget;        /* failed.c */
responder answer_failure, answer_payload;                                   /* failed.c */
responder answer_workers, answer_restart, answer_down, answer_up;           /* workers.c */
responder answer_tasks, answer_runs, answer_pause_task, answer_resume_task; /* tasks.c */
responder add_scheduler_state;                                              /* tasks.c */
responder answer_batches, answer_cancel_batch;                              /* batches.c */
responder answer_job, answer_done_jobs;                                     /* history.c */
responder answer_names, add_name_metrics;                                   /* names.c */
responder answer_metrics;                                                   /* metrics.c */
responder add_task_metrics;                                                 /* task_metrics.c */
