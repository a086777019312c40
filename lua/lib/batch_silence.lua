-- For a batch whose queue is cleared: it takes no more jobs, and pushes no callbacks.
local function silence_batch(batch)
    batch.is_cancelled, batch.callbacks = true, {}
    batch.input = batch.input == 'open' and 'cut' or batch.input
end
