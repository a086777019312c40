add_module(dispatcher USES core)
add_program(dispatch dispatcher)
