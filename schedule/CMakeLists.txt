add_module(schedule USES core)
add_program(queue-schedule schedule)
