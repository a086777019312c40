std = "lua51"
read_globals = {"redis", "KEYS", "ARGV", "cjson", "cmsgpack"}
max_line_length = 100
