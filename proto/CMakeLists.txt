add_module(proto USES base)
