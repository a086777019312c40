-- attempts_read: the failed attempts of a job that will be retried. Changes nothing.
-- KEYS: attempts
-- Returns a JSON array.

return read_attempts(KEYS.attempts)
