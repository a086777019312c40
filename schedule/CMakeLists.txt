# The layers, lowest first.
add_module(schedule_time USES proto)
add_module(schedule_laravel USES core)
add_module(schedule_sources USES schedule_time schedule_laravel)
add_module(schedule_run USES schedule_sources)
add_module(schedule_verbs USES schedule_run)
add_program(queue-schedule schedule_verbs)
