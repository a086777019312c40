add_module(dispatcher FOLDER dispatch USES core_report core_startup)
add_program(dispatch dispatcher)
