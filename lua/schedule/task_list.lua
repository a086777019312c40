-- task_list: the tasks that running schedulers have published.
-- KEYS: tasks
-- Returns their scopes, 20,000 at most.

return redis.call('ZRANGEBYSCORE', KEYS.tasks, server_time(), '+inf', 'LIMIT', 0, 20000)
