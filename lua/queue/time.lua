-- time: the server's clock, also through a proxy, which refuses TIME. Changes nothing.
-- QUEUE: stats
-- The key only chooses the server.
-- Returns the time in ms.

return math.floor(server_time() * 1000)
