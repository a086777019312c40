add_module(base)
