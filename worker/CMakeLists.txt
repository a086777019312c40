add_module(worker USES core)
add_program(queue-work worker)
