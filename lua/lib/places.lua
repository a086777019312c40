-- Where an unfinished job can be, in the order that jobs move. core/store/queue/scan_queue.h has the same.
local DELAYED, READY, RESERVED = 1, 2, 3
