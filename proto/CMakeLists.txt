add_module(proto USES base PkgConfig::jansson)
