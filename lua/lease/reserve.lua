-- reserve: due and expired jobs become ready, and ready jobs become reserved.
-- QUEUE: ready, notify, delayed, reserved, control, last_serial, renewals
-- ARGV: owner, call_number:int, wanted:int, lease_ms:int, horizon_ms:int, expects_nothing:int
-- REPEATED: quota:int, should_promote:int, was_woken:int, reclaim_before_ms:int,
--           reclaim_max_lease_ms:int, expected_ms:int, is_declared:int, confirmed_serial:int
-- The keys repeat for each queue too, in the order to serve them. core/store/lease/lease_ops.h
-- explains the arguments. A queue gives up to its quota first; what is still wanted then comes
-- from any, in order. The call's jobs get the serials CALL000, CALL001 and so on.
-- Returns {{payload...} from reserve_backlog's shortcut, the time in ms, a report for each queue}.
-- The time and reports are left out if the caller's expectation was right. A report is an error or
--   {queue_state, jobs left ready, ms until a job is due, ms until a lease ends, {payload...},
--    ms until its rate allows a start or 0, 1 if it has a concurrency limit,
--    the length of the shortest expired lease that was too long to reclaim or 0,
--    the names of the jobs' groups or 0 if the queue has none,
--    and if a large job is to be reclaimed: {its outline, a reference to it}}

if ARGV.expects_nothing == '1' and are_queues_empty(#KEYS) then
    return {}
end
--#link
return reserve_from_all()
